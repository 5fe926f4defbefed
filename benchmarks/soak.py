"""Keeps two replicas at a steady, mixed load, and fails if their memory, sockets or connections keep growing.

States stay under 2 kB. Larger ones would fill a cache of 64 MB first, which at this rate looks like a leak.
"""

import argparse
import asyncio
import statistics
import time
from contextlib import aclosing
from itertools import cycle

import psutil
import psycopg
import servers
from langgraph_sdk import get_client

_SAMPLES = 30
# How much higher the last third's mean may be than the middle third's. The first third warms up.
_ALLOWED_GROWTH = {"megabytes": 5, "open_files": 10, "connections": 4}


async def short(here, there, thread):
    assert (await here.runs.wait(thread, "short", input={"n": 0}))["n"] == 3


async def review(here, there, thread):
    await here.runs.wait(thread, "review", input={"n": 0})
    assert (await there.runs.wait(thread, "review", command={"resume": "yes"}))["answer"] == "yes"


async def tokens(here, there, thread):
    prompt = {"messages": [{"type": "human", "content": "30 words"}]}
    run = await here.runs.create(thread, "chat", input=prompt, stream_mode="messages-tuple")
    assert (
        len([part async for part in there.runs.join_stream(thread, run["run_id"], last_event_id="-1")]) > 30
    )


async def dropped_and_cancelled(here, there, thread):
    run = await here.runs.create(thread, "slow", input={"n": 0, "seconds": 60})
    async with aclosing(there.runs.join_stream(thread, run["run_id"], last_event_id="-1")) as stream:
        await anext(stream)
    await there.runs.cancel(thread, run["run_id"], wait=True)


async def drive(replicas, rate, seconds):
    clients = [get_client(url=replica.url, api_key=None) for replica in replicas]
    stories, began = cycle([short, review, tokens, dropped_and_cancelled, short]), time.monotonic()

    async def play(story, here, there):
        await story(here, there, (await here.threads.create())["thread_id"])

    async with asyncio.TaskGroup() as group:
        for number in range(int(rate * seconds)):
            await asyncio.sleep(began + number / rate - time.monotonic())
            group.create_task(play(next(stories), clients[number % 2], clients[1 - number % 2]))


def watch(replicas, seconds):
    processes, samples = [psutil.Process(replica.pid) for replica in replicas], []
    with psycopg.connect(replicas[0].database_url, autocommit=True) as connection:
        for number in range(1, _SAMPLES + 1):
            time.sleep(seconds / _SAMPLES)
            others = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'waypost'"
            sample = {
                "megabytes": round(sum(each.memory_info().rss for each in processes) / 1e6, 1),
                "open_files": sum(each.num_fds() for each in processes),
                "connections": connection.execute(others).rowcount,
            }
            samples.append(sample)
            print(
                f"{number * seconds / _SAMPLES:5.0f} s", *(f"{k}={v}" for k, v in sample.items()), flush=True
            )
    return samples


async def soak(replicas, rate, seconds):
    _, samples = await asyncio.gather(
        drive(replicas, rate, seconds), asyncio.to_thread(watch, replicas, seconds)
    )
    print(f"{rate * seconds:.0f} threads. Both replicas together, in the middle and the last third:")
    third, flat = _SAMPLES // 3, True
    for name, allowed in _ALLOWED_GROWTH.items():
        values = [sample[name] for sample in samples]
        middle, last = statistics.mean(values[third:-third]), statistics.mean(values[-third:])
        flat &= last - middle <= allowed
        print(f"  {name}: {middle:.1f}, {last:.1f}")
    return flat


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=10, help="new threads a second")
    parser.add_argument("--database-url", help="of a Postgres server; an embedded one by default")
    options = parser.parse_args()
    with (
        servers.postgres(options.database_url) as admin_url,
        servers.fresh_database(admin_url) as url,
        servers.waypost(url) as first,
        servers.waypost(url) as second,
    ):
        if not asyncio.run(soak([first, second], options.rate, options.seconds)):
            raise SystemExit("Something kept growing.")


if __name__ == "__main__":
    main()
