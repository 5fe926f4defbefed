"""Servers that these tests share. Each test calls with keys or users of its own."""

from contextlib import closing

import pytest

from tests.resources.people import PROJECT, new_key
from tests.support.server import Server


def _server(postgres, tmp_path_factory, config):
    folder = tmp_path_factory.mktemp("resources")
    with closing(Server(folder, config=PROJECT / config, database_url=postgres.new_database())) as server:
        yield server.start()


@pytest.fixture(scope="session")
def keyed(postgres, tmp_path_factory):
    yield from _server(postgres, tmp_path_factory, "langgraph.json")


@pytest.fixture(scope="session")
def custom(postgres, tmp_path_factory):
    """With its own app and handlers, under `/agents`."""
    yield from _server(postgres, tmp_path_factory, "custom.json")


@pytest.fixture
def admin(keyed):
    return new_key(keyed, "admin")


@pytest.fixture
def client(keyed):
    return new_key(keyed)


@pytest.fixture
def other(keyed):
    return new_key(keyed)
