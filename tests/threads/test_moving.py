"""`waypost adopt` and `waypost export`."""

import asyncio

import pytest
from langgraph.types import Command

from tests.projects.main import workflows
from tests.projects.threads import histories
from tests.support.postgres import sql
from tests.support.threads import Thread, ok
from tests.threads.stock import at, on, snapshots, stock_saver


async def write_elsewhere(url):
    async with stock_saver(url) as saver:
        approval = on(saver, workflows.approval)
        for name in ("paused", "done", "jammed", "early", "a/b"):
            given = {"amount": 1.5, "value": "x" * 5000, "log": ["y" * 5000]}
            await approval.ainvoke(given, at(name, customer="C-1"))
        await approval.ainvoke(Command(resume="yes"), at("done"))
        with pytest.raises(ValueError, match="cannot read"):
            await approval.ainvoke(Command(resume="explode"), at("jammed"))
        await approval.ainvoke({"amount": 1}, at("stopped"), interrupt_before=["ask"])
        await on(saver, workflows.steps).ainvoke({"n": 0}, at("foreign"))
    sql(url, "UPDATE checkpoint_writes SET task_path = '' WHERE thread_id = 'early'")


async def write_in_place(url):
    async with stock_saver(url, setup=False) as saver:
        pauses = on(saver, histories.pauses)
        for to in ("thrice", "held", "unseen"):
            await pauses.ainvoke({"to": to}, at(to))
        for to in ("thrice", "unseen"):
            await pauses.ainvoke(Command(resume="one"), at(to))
        asked = (await pauses.ainvoke({"answers": []}, at("fanout")))["__interrupt__"]
        await pauses.ainvoke(
            Command(resume={each.id: "done" for each in asked if each.value == 0}), at("fanout")
        )


@pytest.fixture(scope="module")
def source(postgres):
    url = postgres.new_database()
    asyncio.run(write_elsewhere(url))
    return url


@pytest.fixture(scope="module")
def adopted(host, source):
    done = host.cli("adopt", "--graph", "guarded", "--from", source)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def adopted_in_place(host):
    asyncio.run(write_in_place(host.database_url))
    done = host.cli("adopt", "--graph", "pauses", "--owner", "shop")
    assert "adopted, paused: 4" in done.stdout, done.stderr


def pending(host, thread_id):
    return ok(host.http.get("/reviews", params={"thread_id": thread_id, "status": "pending"}))["items"]


def answer(host, thread_id, resume):
    return host.sdk.runs.wait(thread_id, None, command={"resume": resume})


def test_a_graph_takes_only_its_own_threads_and_says_so(host, adopted):
    assert adopted.stdout == "adopted: 1\nadopted, paused: 4\nskipped: 2\n"
    assert "'a/b': its id cannot be part of a URL" in adopted.stderr
    assert "'foreign': `guarded` has no node `a`" in adopted.stderr
    assert (host.sdk.threads.get("done")["status"], len(host.sdk.threads.get_history("done"))) == ("idle", 5)


def test_a_pause_becomes_one_review_under_the_rules(host, source, adopted):
    again = host.cli(
        "adopt", "--graph", "guarded", "--from", source, "--thread", "paused", "--thread", "typo"
    )
    assert (again.returncode, again.stdout) == (1, "already here: 1\nfailed: 1\n")
    for name in ("paused", "early"):
        [review] = pending(host, name)
        assert (review["node"], review["permission"], review["value"]["amount"]) == ("ask", "finance", 1.5)
    [found] = host.sdk.threads.search(
        ids=["paused", "done"], metadata={"customer": "C-1"}, status="interrupted"
    )
    assert found["values"]["value"] == "x" * 5000
    assert answer(host, "paused", "yes")["log"] == ["y" * 5000, "draft", "asked", "apply"]
    assert host.sdk.threads.get_state("paused")["values"]["amount"] == 1.5


@pytest.mark.parametrize(("thread_id", "node"), [("thrice", "thrice"), ("unseen", "ask")])
def test_an_old_bare_answer_does_not_answer_the_next_question(host, adopted_in_place, thread_id, node):
    assert [(review["node"], review["value"]) for review in pending(host, thread_id)] == [(node, 2)]
    assert answer(host, thread_id, "two")["__interrupt__"][0]["value"] == 3
    assert answer(host, thread_id, "three")["answers"] == ["one", "two", "three"]


def test_an_answer_that_made_its_node_fail_can_be_corrected(host, adopted):
    assert answer(host, "jammed", "yes")["value"] == "yes"


def test_breakpoints_become_reviews(host, adopted, adopted_in_place):
    for thread_id, node in (("held", "pay"), ("stopped", "ask")):
        assert [(review["kind"], review["node"]) for review in pending(host, thread_id)] == [
            ("breakpoint", node)
        ]
    assert host.sdk.runs.wait("held", None)["answers"] == ["paid"]


def test_only_the_unanswered_of_parallel_questions_become_reviews(host, adopted_in_place):
    assert sorted((review["node"], review["value"]) for review in pending(host, "fanout")) == [
        ("leaf", 1),
        ("leaf", 2),
    ]
    assert host.sql("SELECT owner FROM waypost.threads WHERE thread_id = 'fanout'") == [{"owner": "shop"}]


async def test_the_stock_saver_goes_on_from_an_export_and_is_not_overwritten(host, database_url):
    thread, nested = Thread(host, "ledger"), Thread(host, "nested")
    for seed in range(5):
        thread.wait(input={"seed": seed, "ask": seed == 4})
    nested.wait(input={"amount": 1, "value": "x" * 5000})
    command = ("export", "--to", database_url, "--thread", thread.id, "--thread", nested.id)
    done = host.cli(*command)
    assert (done.returncode, done.stdout) == (0, "exported: 2\n"), done.stderr

    async with stock_saver(database_url) as saver:
        ledger = on(saver, histories.ledger)
        exported = [state.values for state in await snapshots(ledger, thread.id)]
        assert exported == [state["values"] for state in thread.get("/history", limit=100)]
        assert await ledger.ainvoke(Command(resume="yes"), at(thread.id)) == ok(thread.answer("yes"))
        ok(nested.answer("yes"))
        again = host.cli(*command)
        assert again.stdout == "exported: 1\nskipped: 1\n"
        assert (await on(saver, workflows.nested).aget_state(at(nested.id))).values == nested.get()["values"]


def test_export_refuses_waypost_s_own_database(host):
    refused = host.cli("export", "--to", host.database_url)
    assert (refused.returncode, "--to: Waypost uses that database" in refused.stderr) == (1, True)
