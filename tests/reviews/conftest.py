from contextlib import closing

import pytest

from tests.reviews.desk import DESK_CONFIG, Desk, answer, answer_by_protocol
from tests.support.server import Server


@pytest.fixture(scope="session")
def desk(postgres, tmp_path_factory):
    """Shared by these tests: use threads of your own."""
    folder = tmp_path_factory.mktemp("desk")
    env = {"LEDGER": str(folder / "ledger")}
    with closing(Server(folder, config=DESK_CONFIG, database_url=postgres.new_database(), env=env)) as server:
        yield Desk(server.start())


@pytest.fixture(params=[answer, answer_by_protocol], ids=["review route", "command.resume"])
def either_way(request):
    return request.param
