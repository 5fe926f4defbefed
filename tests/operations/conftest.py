import pytest

from tests.operations.watching import CONFIG


@pytest.fixture(scope="module")
def observed(module_serve):
    return module_serve(CONFIG, env={"WAYPOST_BLOCKED_LOOP_SECONDS": 0.3})
