"""Times each feature on a small input and on one ten times as large.

Ten times the data should cost at most about ten times as much, and a look-up should not grow.
Each line has a fresh database and server, and every answer is checked.
"""

import argparse
import asyncio
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil
import psycopg
import servers
from langgraph_sdk import get_client
from yardstick.load import Client, database_bytes, median_ms, prompt, short, timed

PROJECT = Path(__file__).parent / "breadth_graphs"
SCENARIOS = {}


def scenario(small):
    """A scenario takes a size, and returns its figures by name."""

    def register(function):
        SCENARIOS[function.__name__] = (function, small)
        return function

    return register


def sql(server, query):
    with psycopg.connect(server.database_url, autocommit=True) as db:
        db.execute(query)
        db.execute("VACUUM ANALYZE")


async def ms(job):
    return 1000 * await timed(job)


async def read_stream(client, path, body=None):
    method, headers = "POST" if body else "GET", {"Last-Event-ID": "-1"}
    async with client.http.request(method, path, json=body, headers=headers) as response:
        raw = await response.read()
    assert b'"status":"success"' in raw[-200:], raw[-200:]
    return raw


async def start(client, graph, **body):
    run = await client.call(await client.thread() + "/runs", {"assistant_id": graph, **body})
    return f"/threads/{run['thread_id']}/runs/{run['run_id']}"


def some_files(count):
    return {f"file{n}": secrets.token_hex(500) for n in range(count)}


@scenario(100_000)
async def threads(client, server, size):
    sql(
        server,
        f"""
        INSERT INTO waypost.threads (
            thread_id, owner, graph_id, status, metadata, state, searchable, created_at, updated_at)
        SELECT 'thread-' || n, 'local', 'short', CASE WHEN n % 1000 = 0 THEN 'error' ELSE 'idle' END,
            jsonb_build_object('graph_id', 'short', 'customer', n / 5), state::text, state, at, at
        FROM generate_series(1, {size}) n, jsonb_build_object('n', n) state,
            date_trunc('s', now() - n * interval '1 s') at
        """,
    )
    searches = {
        "the latest": {},
        "by creation": {"sort_by": "created_at"},
        "by rare metadata": {"metadata": {"customer": size // 6}},
        "by common metadata": {"metadata": {"graph_id": "short"}},
        "by status": {"status": "error"},
        "by a value": {"values": {"n": size - 1}},
    }

    async def search(body):
        assert await client.call("/threads/search", body)

    figures = {
        f"thread search, {name}, ms": await median_ms(lambda body=body: timed(search(body)), 9)
        for name, body in searches.items()
    }
    return figures | {
        "a short run beside that many threads, ms": await median_ms(lambda: timed(short(client)))
    }


@scenario(100)
async def steps(client, server, size):
    thread = await client.thread()
    figures = {
        "a run of that many steps, ms": await ms(client.wait(thread, "loop", input={"n": 0, "limit": size}))
    }
    figures["its latest 10 checkpoints, ms"] = await median_ms(
        lambda: timed(client.call(thread + "/history", {"limit": 10})), 9
    )
    figures["its whole history, ms"] = await ms(client.call(thread + "/history", {"limit": size}))
    figures["copying it, ms"] = await ms(client.call(thread + "/copy", {}))
    prune = {"thread_ids": [thread.rpartition("/")[2]], "strategy": "keep_latest"}
    figures["pruning it, ms"] = await ms(client.call("/threads/prune", prune))
    assert (await client.call(thread + "/state"))["values"]["log"] == list(range(size))
    return figures


@scenario(500)
async def state(client, server, size):
    thread = await client.thread()
    first = await ms(client.wait(thread, "files", input={"files": some_files(size)}))
    before = database_bytes(server.database_url)
    turn = await median_ms(lambda: timed(client.wait(thread, "files", input={"n": 1})), 40)
    return {
        "a first run on that many kB of state, ms": first,
        "a run that changes 1 kB of it, ms": turn,
        "stored for each such run, kB": (database_bytes(server.database_url) - before) / 40 / 1000,
        "reading it, ms": await median_ms(lambda: timed(client.call(thread + "/state")), 9),
    }


@scenario(100)
async def chat(client, server, size):
    thread, before = await client.thread(), database_bytes(server.database_url)
    seconds = [await timed(client.wait(thread, "chat", input=prompt(150))) for _ in range(size)]
    return {
        "stored for a chat of that many turns, MB": (database_bytes(server.database_url) - before) / 1e6,
        "its last turns, ms": 1000 * statistics.median(seconds[-10:]),
    }


@scenario(100)
async def fanout(client, server, size):
    async def run():
        assert len((await client.wait(await client.thread(), "fanout", input={"limit": size}))["log"]) == size

    return {"a fan-out that wide, ms": await median_ms(lambda: timed(run()), 3)}


@scenario(20)
async def readers(client, server, size):
    run = await start(client, "ticker", input={"n": 1000, "seconds": 1}, stream_mode="custom")
    seconds = await timed(asyncio.gather(*(read_stream(client, run + "/stream") for _ in range(size))))
    return {"1,000 live events to that many readers, ms": 1000 * (seconds - 1)}


@scenario(5_000)
async def replay(client, server, size):
    run = await start(client, "ticker", input={"n": size}, stream_mode="custom")
    await client.call(run + "/join")
    assert (await read_stream(client, run + "/stream")).count(b"event: custom") == size
    return {
        "replaying that many events, ms": await median_ms(
            lambda: timed(read_stream(client, run + "/stream")), 5
        )
    }


@scenario(10_000)
async def store(client, server, size):
    sql(
        server,
        f"""INSERT INTO store (prefix, key, value)
        SELECT 'memories.user' || n / 20, n::text, jsonb_build_object('kind', n % 4)
        FROM generate_series(1, {size}) n""",
    )

    async def search(prefix):
        assert (
            await client.call("/store/items/search", {"namespace_prefix": prefix, "filter": {"kind": 1}})
        )["items"]

    return {
        "store search in one namespace of that many items, ms": await median_ms(
            lambda: timed(search(["memories", "user7"])), 9
        ),
        "store search across all of them, ms": await median_ms(lambda: timed(search(["memories"])), 9),
    }


@scenario(10_000)
async def backlog(client, server, size):
    await client.call(await start(client, "short", input={"n": 0}) + "/join")
    sql(
        server,
        f"""
        INSERT INTO waypost.threads (thread_id, owner, graph_id, status)
        SELECT 'thread-' || n, 'local', 'short', 'busy' FROM generate_series(1, {size}) n;
        INSERT INTO waypost.runs (
            run_id, thread_id, assistant_id, graph_id, created_by, status, hidden, supersedes, answers, is_head, turn,
            not_before, multitask_strategy, metadata, spec, attempt)
        SELECT gen_random_uuid(), 'thread-' || n, assistant_id, graph_id, created_by, 'pending', false, true, false,
            true, n, now(), multitask_strategy, metadata, spec, 0
        FROM (SELECT * FROM waypost.runs LIMIT 1) model, generate_series(1, {size}) n
        """,
    )
    with psycopg.connect(server.database_url, autocommit=True) as db:
        ended = "SELECT count(*) FROM waypost.event_logs"
        first, started = db.execute(ended).fetchone()[0], time.perf_counter()
        while (done := db.execute(ended).fetchone()[0] - first) < 4000:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    return {"each run taken from a backlog that long, ms": 1000 * (time.perf_counter() - started) / done}


@scenario(200)
async def waiting(client, server, size):
    body, process, peak = (
        {"assistant_id": "slow", "input": {"n": 0, "seconds": 20}},
        psutil.Process(server.pid),
        0,
    )
    streams = asyncio.gather(*(read_stream(client, "/runs/stream", body) for _ in range(size)))
    with psycopg.connect(server.database_url, autocommit=True) as db:
        most = 0
        while not streams.done():
            peak = max(peak, process.memory_info().rss)
            most = max(
                most, db.execute("SELECT count(*) FROM waypost.runs WHERE status = 'running'").fetchone()[0]
            )
            await asyncio.wait([streams], timeout=0.5)
    assert len(await streams) == most == size
    return {"memory with that many waiting runs and open streams, MB": peak / 1e6}


@scenario(20)
async def sync_nodes(client, server, size):
    runs = (client.wait("", "sleeper", input={"seconds": 1}) for _ in range(size))
    return {"that many runs of a sync node that sleeps 1 s, ms": await ms(asyncio.gather(*runs))}


async def interfaces(client, server):
    """One short run through each way in."""

    def command(*arguments):
        started, env = time.perf_counter(), {"WAYPOST_DATABASE_URL": server.database_url}
        output = subprocess.check_output([sys.executable, "-m", "waypost", *arguments], env=env, text=True)
        return output.strip(), 1000 * (time.perf_counter() - started)

    async def through_sdk():
        thread = await sdk.threads.create()
        assert (await sdk.runs.wait(thread["thread_id"], "short", input={"n": 0}))["log"] == [0, 1, 2]

    sdk = get_client(url=server.url, api_key=None)
    figures = {
        "a short run over HTTP": await median_ms(lambda: timed(short(client))),
        "the same through the Python SDK": await median_ms(lambda: timed(through_sdk())),
    }
    key, figures["`waypost keys create`"] = command("keys", "create", "someone", "--role", "client")
    client.http.headers["x-api-key"] = key
    figures["a short run over HTTP, with a key"] = await median_ms(lambda: timed(short(client)))
    figures["`waypost reviews list`"] = command("reviews", "list", "--url", server.url, "--key", key)[1]
    figures["`waypost --help`"] = statistics.median(command("--help")[1] for _ in range(5))
    return figures


def warm_start_ms():
    with tempfile.TemporaryDirectory() as folder:
        seconds = []
        for _ in range(4):
            with servers.waypost("", Path(folder)) as server:
                seconds.append(server.seconds_to_start)
    return 1000 * statistics.median(seconds[1:])


def measure(admin_url, function, *size):
    async def with_client(server):
        connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=300)
        async with aiohttp.ClientSession(server.url, connector=connector, timeout=timeout) as http:
            await short(Client(http))
            return await function(Client(http), server, *size)

    with servers.fresh_database(admin_url) as url, servers.waypost(url, PROJECT) as server:
        return asyncio.run(with_client(server))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", help="a superuser's; default: an embedded PostgreSQL")
    parser.add_argument(
        "--only", nargs="+", choices=[*SCENARIOS, "interfaces"], default=[*SCENARIOS, "interfaces"]
    )
    args = parser.parse_args()
    with servers.postgres(args.database_url) as admin_url:
        print("| Figure | Sizes | Small | Large | Ratio |\n|---|---|---|---|---|")
        for function, size in (SCENARIOS[name] for name in args.only if name in SCENARIOS):
            small, large = measure(admin_url, function, size), measure(admin_url, function, 10 * size)
            for name, figure in small.items():
                cells = f"{size:,} and {10 * size:,} | {figure:,.1f} | {large[name]:,.1f} | {large[name] / figure:.1f}"
                print(f"| {name} | {cells} |", flush=True)
        if "interfaces" in args.only:
            figures = measure(admin_url, interfaces)
            figures["a warm start, with the examples and the embedded PostgreSQL"] = warm_start_ms()
            print("\n| Figure | ms |\n|---|---|")
            print("\n".join(f"| {name} | {figure:,.1f} |" for name, figure in figures.items()))


if __name__ == "__main__":
    main()
