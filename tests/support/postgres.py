"""A real Postgres that hands out empty databases."""

import uuid
from urllib.parse import urlsplit

import psycopg
from psycopg.rows import dict_row


class Postgres:
    def __init__(self, url):
        self.url = url

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        sql(self.url, f"CREATE DATABASE {name}")
        return urlsplit(self.url)._replace(path=f"/{name}").geturl()


def sql(url, query, params=None):
    """Run and commit one statement. Return its rows as dicts."""
    with psycopg.connect(url, autocommit=True, row_factory=dict_row) as connection:
        cursor = connection.execute(query, params)
        return cursor.fetchall() if cursor.description else []
