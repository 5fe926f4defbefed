"""Every method and parameter of the Python SDK, through both of its clients."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from langgraph_sdk import get_sync_client

from tests.compatibility.python_sdk import assistants, crons, run_control, run_options, store, threads
from tests.compatibility.python_sdk.recording import RecordingClient
from tests.notifications.receiver import Receiver
from tests.support.threads import Gate

UNSUPPORTED = {"threads.stream"}  # protocol v2
CHECKS = [
    check
    for module in (assistants, threads, run_options, run_control, crons, store)
    for name, check in vars(module).items()
    if name.startswith("check_")
]


@pytest.fixture(params=["sync", "async"])
def sdk(request, host):
    if request.param == "sync":
        with closing(get_sync_client(url=host.url, api_key=None)) as client:
            yield RecordingClient(client)
    else:
        with asyncio.Runner() as runner:
            client = host.async_sdk()
            yield RecordingClient(client, runner)
            runner.run(client.aclose())


@pytest.mark.filterwarnings("ignore:`checkpoint_during` is deprecated")
def test_every_method_and_parameter_works(sdk, subtests, tmp_path_factory):
    with Receiver() as receiver:
        kit = SimpleNamespace(inbox=receiver.inbox, gate=lambda: Gate(tmp_path_factory.mktemp("gate")))
        for check in CHECKS:
            with subtests.test(check.__name__):
                check(sdk, kit)

    assert sdk.never_used() == UNSUPPORTED


def test_what_the_sdk_gains_counts_as_untested():
    class Gadgets:
        def old(self, known, added=None):
            return known

        def new(self):
            return None

    sdk = RecordingClient(SimpleNamespace(gadgets=Gadgets()))
    sdk.gadgets.old(1)

    assert sdk.never_used() == {"gadgets.new", "gadgets.old(added)"}
