"""SDK clients that each call as somebody."""

import uuid

import httpx
import pytest
from langgraph_sdk.client import SyncLangGraphClient

from tests.access.callers import Person, key_holder
from tests.support.paths import PROJECTS

PROJECT = PROJECTS / "resources"


def with_sdk(person, name):
    person.name, person.sdk = name, SyncLangGraphClient(person.http)
    return person


def new_key(server, role="client"):
    name = uuid.uuid4().hex
    return with_sdk(key_holder(server, name, role), name)


def new_user(server, prefix=""):
    """Of the project's own handlers."""
    name = uuid.uuid4().hex
    person = Person(server, {"authorization": f"Bearer {name}"})
    person.http.base_url = server.url + prefix
    return with_sdk(person, name)


def refusal(call, *args, **kwargs):
    """The status and the detail."""
    with pytest.raises(httpx.HTTPStatusError) as raised:
        call(*args, **kwargs)
    return raised.value.response.status_code, raised.value.response.json()["detail"]
