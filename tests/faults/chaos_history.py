"""What really happened, as triggers and nodes noted it, and the promises that it must have kept."""

import asyncio
import json
from collections import Counter, defaultdict
from itertools import pairwise

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.projects.faults.orders import builder
from tests.support.threads import ok

# Each change is made under its thread's lock, so within a thread `moment` is the order of the commits.
RECORD_HISTORY = """
CREATE TABLE history (
    moment bigserial, thread_id text, run_id text, attempt integer, what text, task_id text, events_lost boolean);

CREATE FUNCTION note_status() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO history VALUES (DEFAULT, NEW.thread_id, NEW.run_id, NEW.attempt, NEW.status, NULL, NEW.events_lost);
    RETURN NULL;
END $$;
CREATE TRIGGER noted AFTER INSERT OR UPDATE OF status ON waypost.runs FOR EACH ROW EXECUTE FUNCTION note_status();

CREATE FUNCTION note_output() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO history SELECT nextval('history_moment_seq'), thread_id, run_id, attempt, 'output', NEW.task_id
    FROM waypost.runs WHERE run_id = NEW.run_id;
    RETURN NULL;
END $$;
CREATE TRIGGER noted AFTER INSERT ON checkpoint_writes FOR EACH ROW WHEN (NEW.channel = 'log')
    EXECUTE FUNCTION note_output();
"""


class History:
    def __init__(self, server, stories, trace):
        self.stories = stories
        self.changes = server.sql("SELECT * FROM history ORDER BY moment")
        self.starts = [json.loads(line) for line in trace.read_text().splitlines()]
        self._server = server
        self._starts_by_run = _grouped(self.starts, "run_id")

    def broken_promises(self):
        checks = [
            self.no_client_was_surprised,
            self.every_accepted_run_ended,
            self.no_two_runs_overlapped,
            self.no_committed_node_ran_again,
            self.each_review_was_answered_once,
            self.states_equal_those_of_undisturbed_runs,
            self.no_thread_is_left_busy,
            self.no_stream_had_a_silent_gap_or_a_repeated_id,
        ]
        return {check.__name__: found[:5] for check in checks if (found := list(check()))}

    def figures(self):
        streams = [events for story in self.stories for events in story.streams.values()]
        requeued = [each for each in self.changes if each["what"] == "pending" and each["attempt"]]
        steps = Counter((start["thread_id"], start["step"]) for start in self.starts)
        return {
            "threads": len(self.stories),
            "runs": sum(len(story.runs) for story in self.stories),
            "reviews": sum(len(story.answers) for story in self.stories),
            "cancelled": sum(each["what"] in ("interrupted", "rollback") for each in self.changes),
            "takeovers": sum(each["events_lost"] for each in requeued),
            "hand_overs": sum(not each["events_lost"] for each in requeued),
            "nodes": len(steps),
            "nodes_cut_off_and_repeated": steps.total() - len(steps),
            "streams": len(streams),
            "rejoins": sum(story.rejoins for story in self.stories),
            "announced_gaps": sum(event.event == "gap" for events in streams for event in events),
        }

    def no_client_was_surprised(self):
        return (story.surprise for story in self.stories if story.surprise)

    def every_accepted_run_ended(self):
        """Once, and as asked. No run exists that a client was not told of."""
        ends = _grouped([each for each in self.changes if each["what"] not in _NO_END], "run_id")
        for story in self.stories:
            allowed = ["success", "interrupted", "rollback"] if story.cancelled else ["success"]
            for run_id in story.runs:
                if (statuses := [end["what"] for end in ends.get(run_id, [])]) not in [
                    [one] for one in allowed
                ]:
                    yield run_id, statuses
        yield from {each["run_id"] for each in self.changes} - {r for each in self.stories for r in each.runs}

    def no_two_runs_overlapped(self):
        """Only the run that holds a thread saves to it, and the runs take it in the order of their acceptance."""
        for changes in _grouped(self.changes, "thread_id").values():
            waiting, holder = [], None
            for change in changes:
                run_id, what = change["run_id"], change["what"]
                if what in ("pending", "running") and run_id not in waiting:
                    waiting.append(run_id)
                if (what == "output" and holder != run_id) or (what == "running" and waiting[0] != run_id):
                    yield change
                if what == "running":
                    holder = run_id
                elif what != "output" and holder == run_id:
                    holder = None
                if what not in _NO_END and run_id in waiting:
                    waiting.remove(run_id)

    def no_committed_node_ran_again(self):
        """An earlier attempt, which was frozen, may still begin a node. Its output is never committed."""
        run_order = {run_id: n for n, run_id in enumerate(dict.fromkeys(c["run_id"] for c in self.changes))}
        commits = {each["task_id"]: each for each in self.changes if each["what"] == "output"}

        def when(each):
            return run_order[each["run_id"]], each["attempt"]

        assert commits
        for starts in _grouped(self.starts, "thread_id", "step").values():
            committed = [when(commits[start["task_id"]]) for start in starts if start["task_id"] in commits]
            if committed and sum(when(start) >= min(committed) for start in starts) > 1:
                yield starts

    def each_review_was_answered_once(self):
        for story in self.stories:
            yield from ((story.thread_id, given) for given in story.answers.values() if len(given) != 1)
        audited = self._server.sql(
            "SELECT thread_id, count(*) AS answers, count(DISTINCT review_id) AS reviews"
            " FROM waypost.audit WHERE action = 'answered' GROUP BY thread_id"
        )
        found = {row["thread_id"]: (row["answers"], row["reviews"]) for row in audited}
        for story in self.stories:
            if found.get(story.thread_id, (0, 0)) != (len(story.answers),) * 2:
                yield story.thread_id, found.get(story.thread_id), story.answers

    def states_equal_those_of_undisturbed_runs(self):
        for story in self.stories:
            if not story.cancelled and not story.surprise:
                expected = asyncio.run(_undisturbed(story))
                for route in ("", "/state"):  # the thread's own copy, and its latest checkpoint
                    values = ok(self._server.http.get(f"/threads/{story.thread_id}{route}"))["values"]
                    if values != expected:
                        yield story.thread_id, values["log"], expected["log"]

    def no_thread_is_left_busy(self):
        yield from self._server.sql("SELECT thread_id FROM waypost.threads WHERE status = 'busy'")

    def no_stream_had_a_silent_gap_or_a_repeated_id(self):
        for story in self.stories:
            for run_id, events in story.streams.items():
                positions = [tuple(map(int, event.id.split("-")[1:])) for event in events]
                for (before, after), event in zip(pairwise([(0, 0), *positions]), events, strict=True):
                    begins_attempt = after[0] > before[0] and (after[1] == 1 or event.event == "end")
                    if after != (before[0], before[1] + 1) and not begins_attempt:
                        yield run_id, before, after
                # Numbers cannot show that an attempt's last events are missing. The nodes' own notes can.
                if events[-1].data["status"] == "success" and all(event.event != "gap" for event in events):
                    shown = sorted(event.data for event in events if event.event == "custom")
                    if shown != sorted(start["step"] for start in self._starts_by_run[run_id]):
                        yield run_id, shown


_NO_END = ("pending", "running", "output")


async def _undisturbed(story):
    graph, config = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "alone"}}
    for turn in story.turns:
        values = await graph.ainvoke(turn, config)
        for answer in story.answers.get(turn["turn"], []):
            values = await graph.ainvoke(Command(resume=answer), config)
    return values


def _grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys)].append(row)
    return groups
