import pytest

from tests.support.paths import PROJECTS


@pytest.fixture(scope="module")
def host(module_serve):
    config = PROJECTS / "compatibility" / "langgraph.json"
    return module_serve(config, env={"WAYPOST_WEBHOOK_ALLOW_PRIVATE": "true"})
