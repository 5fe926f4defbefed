"""Clients that each call as somebody."""

import httpx

from tests.support.paths import PROJECTS
from tests.support.waiting import eventually
from waypost.db.keys import digest
from waypost.domain.credentials import new_api_key

KEYS_CONFIG = PROJECTS / "access" / "langgraph.json"
AUTH_CONFIG = PROJECTS / "access" / "with_auth.json"


class Person:
    """Stands in for a server wherever only `.http` is used."""

    def __init__(self, server, headers=None, key=None):
        self.key = key
        # Plain HTTP only, and loading the certificates would take longer than most tests.
        self.http = httpx.Client(
            base_url=server.url,
            headers={"x-api-key": key} if key else headers,
            timeout=30,
            trust_env=False,
            verify=False,
        )


def key_holder(server, name, role="client", permissions=()):
    """Quicker than the command, which has its own tests."""
    key = new_api_key()
    server.sql(
        "INSERT INTO waypost.api_keys (digest, name, role, permissions) VALUES (%s, %s, %s, %s)",
        (digest(key), name, role, list(permissions)),
    )
    person = Person(server, key=key)
    eventually(lambda: person.http.get("/session").json()["identity"] == name)
    return person


def everything_stored(server):
    """Every value in the database as text. Binary ones show the text that they hold."""
    query = server.sql(
        """
        SELECT string_agg(format(
            CASE data_type WHEN 'bytea' THEN 'SELECT encode(%I, ''escape'') AS value FROM %I.%I'
                ELSE 'SELECT %I::text AS value FROM %I.%I' END,
            column_name, table_schema, table_name), ' UNION ALL ') AS text
        FROM information_schema.columns WHERE table_schema IN ('public', 'waypost')
        """
    )[0]["text"]
    return "\n".join(row["value"] or "" for row in server.sql(query))
