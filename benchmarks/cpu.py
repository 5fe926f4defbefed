"""Where the processor's time goes under the yardstick's load: Waypost's process, Postgres, and LangGraph alone."""

import asyncio
import gc
import statistics
import sys
import time
from uuid import uuid4

import aiohttp
import psutil
import psycopg
import servers
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

sys.path.append(str(servers.YARDSTICK))
import load
import workloads

ROUNDS = 5
# By name: the yardstick's job, how many run at once and how often, and the same calls on the graph itself.
WORKLOADS = {
    "A short run": (load.short, 32, 10, workloads.short, [{"n": 0}]),
    "A review cycle": (load.review, 32, 6, workloads.review, [{"n": 0}, Command(resume="yes")]),
    "A loop of 50 steps": (load.loop, 8, 4, workloads.loop, [{"n": 0, "limit": 50}]),
    "A fan-out of 50": (load.fanout, 8, 8, workloads.fanout, [{"limit": 50}]),
    "A reply of 300 tokens": (load.tokens, 8, 8, workloads.chat, [load.prompt(300)]),
}


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def backends(database_url):
    query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'waypost'"
    with psycopg.connect(database_url) as connection:
        return [psutil.Process(pid) for (pid,) in connection.execute(query)]


async def repeat(job, at_once, times):
    async def one_client():
        for _ in range(times):
            await job()

    await asyncio.gather(*(one_client() for _ in range(at_once)))


async def served(server, job, at_once, times):
    async with aiohttp.ClientSession(server.url) as http:
        parts = [psutil.Process(server.pid)], backends(server.database_url)
        before, began = [cpu_seconds(part) for part in parts], time.perf_counter()
        await repeat(lambda: job(load.Client(http)), at_once, times)
        elapsed = time.perf_counter() - began
        return [elapsed, *(cpu_seconds(part) - spent for part, spent in zip(parts, before, strict=True))]


async def alone(graph, inputs, at_once, times):
    graph = graph.copy({"checkpointer": InMemorySaver()})
    mode = "messages" if "messages" in graph.channels else "values"

    async def job():
        config = {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": 100}
        for each in inputs:
            async for _ in graph.astream(each, config, stream_mode=mode):
                pass

    began = time.process_time()
    await repeat(job, at_once, times)
    return time.process_time() - began


async def measure(server):
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)  # as the server does
    print("| Each, in ms | Elapsed | Waypost's process | Postgres | LangGraph alone |\n|---|---|---|---|---|")
    for name, (job, at_once, times, graph, inputs) in WORKLOADS.items():
        rounds = [
            [*await served(server, job, at_once, times), await alone(graph, inputs, at_once, times)]
            for _ in range(ROUNDS)
        ]
        medians = (1000 * statistics.median(each) / (at_once * times) for each in zip(*rounds, strict=True))
        print(f"| {name} | {' | '.join(f'{each:.1f}' for each in medians)} |", flush=True)


if __name__ == "__main__":
    with (
        servers.postgres(None) as admin,
        servers.fresh_database(admin) as url,
        servers.waypost(url) as running,
    ):
        asyncio.run(measure(running))
