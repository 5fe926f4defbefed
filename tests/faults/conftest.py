import pytest

from tests.faults.outages import fragile_postgres


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    with fragile_postgres(tmp_path_factory.mktemp("fragile")) as postgres:
        yield postgres
