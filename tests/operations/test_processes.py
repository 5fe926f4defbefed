import asyncio
import json
import os
import signal
import sys
from contextlib import closing

import httpx
import psutil
import psycopg
import pytest

from tests.operations.watching import CONFIG, has_ended, log_lines, metric, samples
from tests.support.server import Server
from tests.support.threads import Gate, Thread, at_once, ok
from tests.support.waiting import eventually
from waypost.app.banner import Announcer
from waypost.app.server import new_event_loop
from waypost.db.embedded import embedded_postgres

GRAPH = """
import os
from langgraph.graph import START, MessagesState, StateGraph

def reply(state):
    return {"messages": ["VERSION" + os.environ.get("SUFFIX", "")]}

graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
"""


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    """Made once, as `initdb` takes seconds."""
    folder = tmp_path_factory.mktemp("embedded")
    with embedded_postgres(folder):
        return folder


@pytest.fixture
def embedded(tmp_path, data_dir):
    with closing(Server(tmp_path, env={"WAYPOST_DATA_DIR": data_dir})) as server:
        yield server
    if postgres_pid(data_dir):
        with embedded_postgres(data_dir):
            pass  # stops what a failed test left


def postgres_pid(data_dir):
    pid_file = data_dir / "postgres/postmaster.pid"
    return pid_file.exists() and pid_file.read_text().partition("\n")[0]


def workers(server):
    children = psutil.Process(server.pid).children()
    return {
        child.pid for child in children if not has_ended(child.pid) and "spawn_main" in str(child.cmdline())
    }


def serving_workers(server):
    def ask():
        response = httpx.post(
            f"{server.url}/runs/wait", json={"assistant_id": "process", "input": {}}, timeout=30
        )
        return ok(response)["value"]

    return at_once(*[ask] * 6)


def write_project(folder, code, graphs=("chat",)):
    (folder / "agent.py").write_text(code)
    config = {"graphs": dict.fromkeys(graphs, "./agent.py:graph"), "env": ".env"}
    (folder / "langgraph.json").write_text(json.dumps(config))


def test_workers_share_a_port_are_counted_together_replaced_and_drained(embedded, data_dir, tmp_path):
    server, ran_on = embedded, []
    server.config, server.args = CONFIG, ["--workers", 2]
    server.env["WAYPOST_LEASE_SECONDS"] = 2
    server.start()

    def both_serve():
        ran_on.extend(serving_workers(server))
        return workers(server) <= set(ran_on) and len(workers(server)) == 2

    eventually(both_serve, timeout=60)
    assert server.log().count("Waypost is serving") == 1

    thread, gate = Thread(server, "steps"), Gate(tmp_path)
    run_id = thread.start(input=gate.input)
    holder = thread.http.post("/runs/wait", json={"assistant_id": "process", "input": {}}).json()["value"]
    ran_on.append(holder)  # over the same connection, so on the same worker
    gate.reached("b")
    os.kill(holder, signal.SIGKILL)
    gate.reached("b", times=2)
    eventually(both_serve, timeout=60)
    for _ in range(4):
        assert metric(server, "runs_total", graph="process") == len(ran_on)
    assert metric(server, "takeovers_total") == metric(server, "runs_running") == 1

    family, calls = workers(server), gate.calls
    os.killpg(server.pid, signal.SIGINT)
    eventually(lambda: server.http.get("/ready", headers={"connection": "close"}).status_code == 503)
    gate.open()
    assert server.process.wait(30) == 0
    assert log_lines(server, run_id=run_id, outcome="handed_over")
    assert gate.calls == calls
    assert all(map(has_ended, family))
    assert not postgres_pid(data_dir)
    assert "Traceback" not in server.log()


def test_a_killed_embedded_postgres_comes_back_on_its_port_and_stops_with_the_server(embedded, data_dir):
    server = embedded
    server.config = CONFIG
    server.start()
    thread_id = server.sdk.threads.create()["thread_id"]
    postmaster = psutil.Process(int(postgres_pid(data_dir)))

    # A process that outlives the postmaster, as a busy backend does, makes the first start fail.
    straggler = postmaster.children()[0]
    straggler.suspend()
    try:
        postmaster.kill()
        eventually(lambda: "has died and did not start" in server.log())
    finally:
        straggler.kill()

    eventually(lambda: server.http.get(f"/threads/{thread_id}").status_code == 200, timeout=30)
    assert server.sdk.runs.wait(thread_id, "process", input={})["value"] == server.pid
    assert server.stop() == 0
    assert not postgres_pid(data_dir)


def test_workers_ask_prometheus_for_a_key_and_die_with_their_parent(serve):
    server = serve(CONFIG, args=["--workers", 2])
    client, prometheus = (
        server.cli("keys", "create", name, "--role", "client", *more).stdout.split()[0]
        for name, *more in (["app"], ["prometheus", "--permission", "metrics"])
    )
    eventually(lambda: server.http.get("/metrics").status_code == 401)
    assert server.http.get("/metrics", headers={"x-api-key": client}).status_code == 403
    assert samples(server, authorization=f"Bearer {prometheus}")

    family = [child.pid for child in psutil.Process(server.pid).children()]
    server.process.kill()
    eventually(lambda: all(map(has_ended, family)))


def test_the_key_is_shown_whichever_worker_made_it(capsys):
    announce = Announcer()
    for key in (None, "wp_made", None):
        announce("Banner", key)
    banner, key_line = capsys.readouterr().out.splitlines()
    assert (banner, key_line.split()[2]) == ("Banner", "wp_made")


def test_workers_that_cannot_start_say_why_once(serve, tmp_path):
    write_project(tmp_path, "1 / 0")
    server = serve(tmp_path, args=["--workers", 2], wait=False)
    assert server.process.wait(60) == 1
    assert server.log() == "Error: Graph `chat`: agent.py, line 1: ZeroDivisionError: division by zero\n"


def test_reload_follows_the_project_and_survives_mistakes(embedded, data_dir, tmp_path):
    server = embedded
    write_project(tmp_path, GRAPH.replace("VERSION", "one"))
    server.args = ["--reload"]
    server.start()
    thread, postgres = Thread(server, "chat"), postgres_pid(data_dir)

    def texts():
        body = {"assistant_id": "chat", "input": {"messages": []}}
        state = ok(httpx.post(f"{server.url}{thread.path}/runs/wait", json=body, timeout=30))
        return [message["content"] for message in state["messages"]]

    assert texts() == ["one"]
    (tmp_path / "agent.py").write_text("def broken(:")
    eventually(lambda: "agent.py, line 1: SyntaxError" in server.log(), timeout=60)
    assert texts() == ["one", "one"]

    (tmp_path / ".env").write_text("SUFFIX=!")
    write_project(tmp_path, GRAPH.replace("VERSION", "two"), graphs=("chat", "added"))
    eventually(lambda: log_lines(server, event="Reloaded") and len(workers(server)) == 1, timeout=60)
    assert texts() == ["one", "one", "two!"]
    assert ok(server.http.get("/assistants/added"))["graph_id"] == "added"
    assert postgres_pid(data_dir) == postgres

    assert server.stop() == 0
    assert not postgres_pid(data_dir)
    assert "Traceback" not in server.log()


@pytest.mark.parametrize(
    ("number", "args"), [(signal.SIGINT, []), (signal.SIGTERM, []), (signal.SIGINT, ["--reload"])]
)
def test_a_signal_while_starting_stops_postgres_quietly(embedded, data_dir, tmp_path, number, args):
    write_project(tmp_path, "import time\ntime.sleep(600)")
    embedded.args = args
    embedded.start(wait=False)
    eventually(lambda: postgres_pid(data_dir), timeout=60, interval=0.005)
    os.killpg(embedded.pid, number)
    assert embedded.process.wait(30) == 0
    assert not postgres_pid(data_dir)
    assert embedded.log() == ""


def test_ctrl_c_is_not_lost_while_processes_are_being_started(serve, tmp_path):
    write_project(tmp_path, "import time\ntime.sleep(600)")
    server = serve(tmp_path / "langgraph.json", args=["--workers", "4"], wait=False)
    eventually(psutil.Process(server.pid).children, timeout=60, interval=0.001)
    os.killpg(server.pid, signal.SIGINT)
    assert server.process.wait(30) == 0
    assert server.log() == ""


def test_windows_gets_a_loop_that_psycopg_accepts(monkeypatch, database_url):
    async def ask():
        async with await psycopg.AsyncConnection.connect(database_url) as connection:
            return await (await connection.execute("SELECT 1")).fetchone()

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        loop = new_event_loop()
    with closing(loop):
        assert isinstance(loop, asyncio.SelectorEventLoop)
        assert loop.run_until_complete(ask()) == (1,)
