"""Random histories, played on Waypost and on the stock saver, must read the same at every checkpoint."""

import random

from langgraph.types import Command

from tests.projects.threads.histories import ledger
from tests.support.postgres import sql
from tests.support.threads import ok
from tests.support.waiting import eventually
from tests.threads.stock import at, on, snapshots, stock_saver

SEEDS = range(3)
MOVES = 20


class Twins:
    """The same threads, under the same ids, on both."""

    def __init__(self, server, saver, stock_url, seed, gate):
        self.server, self.saver, self.stock_url, self.gate = server, saver, stock_url, gate
        self.graph = on(saver, ledger)
        self.chance = random.Random(seed)
        self.ids = [server.sdk.threads.create()["thread_id"]]

    def new_input(self):
        return {"seed": self.chance.randrange(10**6), "ask": self.chance.random() < 0.3}

    async def run(self, thread_id):
        if (await self.graph.aget_state(at(thread_id))).interrupts and self.chance.random() < 0.7:
            self.server.sdk.runs.wait(thread_id, "ledger", command={"resume": "yes"})
            await self.graph.ainvoke(Command(resume="yes"), at(thread_id))
            return
        given, durability = self.new_input(), self.chance.choice(["sync", "async", "exit"])
        self.server.sdk.runs.wait(thread_id, "ledger", input=given, durability=durability)
        await self.graph.ainvoke(given, at(thread_id), durability=durability)

    async def fork(self, thread_id):
        ours, theirs = await self.some_checkpoint(thread_id)
        given = self.new_input()
        self.server.sdk.runs.wait(thread_id, "ledger", input=given, checkpoint_id=ours)
        await self.graph.ainvoke(given, theirs)

    async def edit(self, thread_id):
        ours, theirs = await self.some_checkpoint(thread_id)
        update = {"deltas": ["edit"], "files": {"e": self.chance.randbytes(2000).hex()}}
        self.server.sdk.threads.update_state(thread_id, update, as_node="confirm", checkpoint_id=ours)
        await self.graph.aupdate_state(theirs, update, as_node="confirm")

    async def copy(self, thread_id):
        self.ids.append(copy_id := ok(self.server.http.post(f"/threads/{thread_id}/copy"))["thread_id"])
        for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
            sql(
                self.stock_url,
                f"""INSERT INTO {table} SELECT copied.* FROM {table} original,
                jsonb_populate_record(original, jsonb_build_object('thread_id', %s::text)) copied
                WHERE original.thread_id = %s""",
                (copy_id, thread_id),
            )

    async def rollback(self, thread_id):
        """To the stock saver, nothing happens."""
        sdk, given = self.server.sdk, self.new_input() | {"gate": self.gate, "deltas": ["doomed"]}
        run_id = sdk.runs.create(thread_id, "ledger", input=given)["run_id"]

        def waits_at_the_gate():
            state = sdk.threads.get_state(thread_id, select=["metadata", "next"])
            return state["metadata"].get("run_id") == run_id and state["next"] == ["confirm"]

        eventually(waits_at_the_gate, interval=0.01)
        sdk.runs.cancel(thread_id, run_id, wait=True, action="rollback")

    async def prune(self, thread_id):
        assert self.server.sdk.threads.prune([thread_id], strategy="keep_latest") == {"pruned_count": 1}
        await self.saver.aprune([thread_id])

    async def some_checkpoint(self, thread_id):
        ours = self.server.sdk.threads.get_history(thread_id, limit=1000, select=["checkpoint_id"])
        pair = self.chance.choice(list(zip(ours, await snapshots(self.graph, thread_id), strict=True)))
        return pair[0]["checkpoint_id"], pair[1].config


async def stock_history(graph, thread_id):
    return [(state.values, list(state.next)) for state in await snapshots(graph, thread_id)]


def served_history(server, thread_id):
    states = server.sdk.threads.get_history(thread_id, limit=1000, select=["values", "next"])
    return [(state["values"], state["next"]) for state in states]


async def test_every_checkpoint_agrees_also_in_a_new_process_and_after_an_export(
    host, replica, postgres, tmp_path
):
    stock_url, export_url, expected = postgres.new_database(), postgres.new_database(), {}
    async with stock_saver(stock_url) as saver:
        for seed in SEEDS:
            twins = Twins(host, saver, stock_url, seed, str(tmp_path / "never"))
            moves = [*4 * [twins.run], twins.fork, twins.edit, twins.copy, twins.rollback, twins.prune]
            for number, move in enumerate([twins.run, *twins.chance.choices(moves, k=MOVES)]):
                await move(thread_id := twins.chance.choice(twins.ids))
                history = await stock_history(twins.graph, thread_id)
                assert served_history(host, thread_id) == history, (
                    f"seed {seed}, move {number}: {move.__name__}"
                )
            expected |= {thread_id: await stock_history(twins.graph, thread_id) for thread_id in twins.ids}

    exported = host.cli("export", "--to", export_url, "--graph", "ledger")
    assert exported.returncode == 0, exported.stderr
    async with stock_saver(export_url) as saver:
        for thread_id, history in expected.items():
            assert served_history(replica, thread_id) == history
            assert ok(replica.http.get(f"/threads/{thread_id}"))["values"] == history[0][0]
            assert await stock_history(on(saver, ledger), thread_id) == history
