"""Several servers on one database."""

import copy
import signal
from contextlib import contextmanager

from tests.support.paths import PROJECTS
from tests.support.waiting import eventually

CONFIG = PROJECTS / "faults" / "langgraph.json"
LEASE_SECONDS = 2
SHORT_LEASE = {"WAYPOST_LEASE_SECONDS": LEASE_SECONDS}


def start_replicas(serve, database_url, count, env=SHORT_LEASE):
    replicas = [serve(CONFIG, env, database_url=database_url, wait=False) for _ in range(count)]
    for replica in replicas:
        replica.wait_until_up()
    return replicas


def through(server, thread):
    """The same thread, asked for at another address."""
    moved = copy.copy(thread)
    moved.http = server.http
    return moved


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def attempt_of(server, run_id):
    return server.sql("SELECT attempt FROM waypost.runs WHERE run_id = %s", [run_id])[0]["attempt"]


def begin_to_drain(server):
    server.process.terminate()
    eventually(lambda: server.http.get("/ready").status_code == 503)


def until_ready(server):
    eventually(lambda: server.http.get("/ready").is_success, timeout=30)
