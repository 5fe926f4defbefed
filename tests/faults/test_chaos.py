"""Runs with pauses, cancels and rejoining streams over three replicas, under one fault after another.

    CHAOS_RUNS=2000 CHAOS_SEED=7 scripts/test tests/faults/test_chaos.py -s

The seed fixes what each client does and the order of the faults. Their timing is the machine's.
"""

import asyncio
import json
import os
import random
import time
from collections import Counter
from itertools import count

import httpx
import pytest

from tests.faults.chaos_clients import Client
from tests.faults.chaos_history import RECORD_HISTORY, History
from tests.faults.replicas import LEASE_SECONDS, SHORT_LEASE, frozen, start_replicas, until_ready
from tests.support.waiting import eventually

RUNS = int(os.environ.get("CHAOS_RUNS", "100"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
CLIENTS = 24
_HELD_BY_THE_DEAD = """
    SELECT 1 FROM waypost.runs JOIN waypost.workers USING (worker_id)
    WHERE status = 'running' AND lease_until < now() + %s * interval '0.5 s'
"""

pytestmark = pytest.mark.timeout(180 + RUNS)


class Chaos:
    def __init__(self, serve, postgres, folder):
        self._trace = folder / "trace"
        self.unfenced = folder / "unfenced"
        env = SHORT_LEASE | {
            "WAYPOST_HEARTBEAT_SECONDS": 1,
            "WAYPOST_LOG_LEVEL": "warning",
            "ORDERS_TRACE": self._trace,
            "UNFENCED_IF_EXISTS": self.unfenced,
        }
        self.replicas = start_replicas(serve, postgres.new_database(), 3, env)
        self.replicas[0].sql(RECORD_HISTORY)
        self.done = Counter()
        self._postgres = postgres
        self._chance = random.Random(SEED)
        self._stories = []
        self._numbers = count()

    def play(self, faults, runs):
        """Until there have been that many runs, and each of the faults."""
        self._stories = []
        self._trace.write_text("")
        self.replicas[0].sql("TRUNCATE history")
        asyncio.run(self._play(faults, runs))
        return History(self.replicas[0], self._stories, self._trace)

    def kill(self, replica):
        replica.kill()
        replica.start()

    def drain(self, replica):
        assert replica.stop() == 0
        replica.start()

    def freeze(self, replica):
        with frozen(replica):
            time.sleep(LEASE_SECONDS)
            eventually(lambda: not replica.sql(_HELD_BY_THE_DEAD, [LEASE_SECONDS]), timeout=60)
            time.sleep(self._chance.uniform(0.5, 2))

    def cut_connections(self, _):
        for _ in range(3):
            self._postgres.cut_connections()
            time.sleep(self._chance.uniform(0, 0.3))

    def restart_postgres(self, _):
        with self._postgres.stopped():
            time.sleep(self._chance.uniform(0, LEASE_SECONDS + 1))

    def crash_postgres(self, _):
        with self._postgres.crashed():
            pass

    async def _play(self, faults, runs):
        urls = [replica.url for replica in self.replicas]
        disturbing = asyncio.ensure_future(asyncio.to_thread(self._disturb, faults, runs))

        async def customer():
            async with httpx.AsyncClient(trust_env=False, verify=False) as http:
                while not disturbing.done():
                    client = Client(http, urls, SEED, next(self._numbers))
                    self._stories.append(client.story)
                    await client.play()

        customers = asyncio.gather(*(customer() for _ in range(CLIENTS)))
        await disturbing
        await asyncio.wait_for(customers, 60)  # a run that never ends shows here

    def _disturb(self, faults, runs):
        while True:
            for fault in self._chance.sample(faults, len(faults)):
                time.sleep(self._chance.uniform(1, 2))
                getattr(self, fault)(self._chance.choice(self.replicas))
                self.done[fault] += 1
                for replica in self.replicas:
                    until_ready(replica)
            if sum(len(story.runs) for story in self._stories) >= runs:
                return


@pytest.fixture(scope="module")
def chaos(module_serve, fragile, tmp_path_factory):
    return Chaos(module_serve, fragile, tmp_path_factory.mktemp("chaos"))


def test_every_promise_holds_under_faults(chaos):
    history = chaos.play(
        ["kill", "drain", "freeze", "cut_connections", "restart_postgres", "crash_postgres"], RUNS
    )

    figures = history.figures()
    print(json.dumps({"seed": SEED, **chaos.done, **figures}, indent=2))
    assert history.broken_promises() == {}
    assert all(figures[name] for name in ("reviews", "cancelled", "takeovers", "rejoins")), "too tame to tell"
    for replica in chaos.replicas:
        assert "Traceback" not in replica.log()


def test_without_the_fence_they_do_not(chaos, request):
    database = chaos.replicas[0]
    [function] = database.sql(
        "SELECT pg_get_functiondef('waypost.run_if_attempt_current'::regproc) AS source"
    )
    fence = "RETURN NULL;"
    assert fence in function["source"]
    request.addfinalizer(lambda: database.sql(function["source"]))
    database.sql(function["source"].replace(fence, "RETURN run;"))
    chaos.unfenced.touch()
    request.addfinalizer(chaos.unfenced.unlink)

    # A freeze may catch a replica with no run that has anything left to write.
    broken = next(filter(None, (chaos.play(["freeze"], runs=0).broken_promises() for _ in range(8))), {})

    print(json.dumps(broken, indent=2))
    assert broken
