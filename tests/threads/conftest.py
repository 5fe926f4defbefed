"""Servers for these tests. They sweep expired threads several times a second."""

from contextlib import closing

import pytest

from tests.support.paths import PROJECTS
from tests.support.server import Server

CONFIG = PROJECTS / "threads" / "langgraph.json"


@pytest.fixture(scope="session")
def host(postgres, tmp_path_factory):
    with closing(
        Server(tmp_path_factory.mktemp("host"), config=CONFIG, database_url=postgres.new_database())
    ) as server:
        yield server.start()


@pytest.fixture(scope="session")
def replica(host):
    """It executes nothing, so it knows of runs and values only from the database."""
    with closing(
        Server(host.folder, config=CONFIG, database_url=host.database_url, env={"WAYPOST_ROLE": "api"})
    ) as server:
        yield server.start()
