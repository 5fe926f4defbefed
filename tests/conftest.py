"""Fixtures: a real Postgres for each pytest process, and real servers on it."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.support.paths import EXAMPLES_CONFIG, MAIN_CONFIG
from tests.support.postgres import Postgres
from tests.support.server import Server
from waypost.db.embedded import embedded_postgres

_LOG_LINES_ON_FAILURE = 60
_open_servers = []


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with embedded_postgres(tmp_path_factory.mktemp("postgres")) as url:
        yield Postgres(url)


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


@contextmanager
def _server_factory(postgres, tmp_path_factory):
    with ExitStack() as cleanup:

        def serve(config=MAIN_CONFIG, env=None, args=(), database_url=None, wait=True, folder=None):
            """Start a server, on a new database unless given one. It is killed when the fixture ends."""
            server = Server(
                folder or tmp_path_factory.mktemp("server"),
                config=config,
                database_url=database_url or postgres.new_database(),
                env=env,
                args=args,
            )
            cleanup.callback(server.close)
            server.start(wait=False)
            _open_servers.append(server)
            cleanup.callback(_open_servers.remove, server)
            if wait:
                server.wait_until_up()
            return server

        yield serve


@pytest.fixture
def serve(postgres, tmp_path_factory):
    with _server_factory(postgres, tmp_path_factory) as factory:
        yield factory


@pytest.fixture(scope="module")
def module_serve(postgres, tmp_path_factory):
    with _server_factory(postgres, tmp_path_factory) as factory:
        yield factory


@pytest.fixture(scope="session")
def server(postgres, tmp_path_factory):
    """Shared by many tests: use threads of your own, and do not stop it."""
    with _server_factory(postgres, tmp_path_factory) as factory:
        yield factory(MAIN_CONFIG)


@pytest.fixture(scope="session")
def examples(postgres, tmp_path_factory):
    """Like `server`, with the bundled example graphs."""
    with _server_factory(postgres, tmp_path_factory) as factory:
        yield factory(EXAMPLES_CONFIG)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Show the servers' logs beside a failure, since the cause of a 500 is only there."""
    report = yield
    if report.failed and report.when == "call":
        for server in _open_servers:
            tail = server.log().splitlines()[-_LOG_LINES_ON_FAILURE:]
            report.sections.append((f"log of {server.url}", "\n".join(tail)))
    return report
