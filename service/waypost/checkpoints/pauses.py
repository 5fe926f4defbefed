"""Works out a run's questions from the `interrupt()` writes that pass through the saver."""

from collections.abc import Sequence
from typing import Any

from langgraph.checkpoint.base import Checkpoint
from langgraph.types import Interrupt, Send

from waypost.checkpoints.internals import PULL, TASKS
from waypost.domain.encoding import encode
from waypost.domain.reviews import Question


def nodes_of(ns: str) -> list[str]:
    """A namespace is `node:task|node:task`, with a bare number for a node's further subgraph calls."""
    return [part.partition(":")[0] for part in ns.split("|") if part and not part.isdigit()]


class Pauses:
    def __init__(self) -> None:
        self._sends: dict[str, Sequence[Any]] = {}
        self._askers: dict[
            str, tuple[dict[str, str], str]
        ] = {}  # by interrupt id: the innermost task and node
        self._at_root: dict[str, tuple[dict[str, str], Interrupt[Any]]] = {}

    def note_checkpoint(self, ns: str, checkpoint: Checkpoint) -> None:
        if sends := checkpoint["channel_values"].get(TASKS):
            self._sends[ns] = sends

    def note_interrupts(self, task: dict[str, str], values: list[Any]) -> None:
        """An interrupt is written once for each graph that it passes on its way out."""
        for value in values:
            for interrupt in value if isinstance(value, Sequence) else [value]:
                known = self._askers.get(interrupt.id)
                if known is None or len(task["ns"]) > len(known[0]["ns"]):
                    self._askers[interrupt.id] = (task, self.node_of(task))
                if not task["ns"] and not _is_function_call(task):
                    self._at_root[interrupt.id] = (task, interrupt)

    def questions(self) -> list[Question]:
        questions = []
        for root_task, interrupt in self._at_root.values():
            task, node = self._askers[interrupt.id]
            schema = interrupt.response_schema
            questions.append(
                Question(
                    id=interrupt.id,
                    kind="interrupt",
                    value=encode(interrupt.value).decode(),
                    response_schema=None if schema is None else encode(schema).decode(),
                    node=node,
                    nodes=[*nodes_of(task["ns"]), node],
                    ns=task["ns"],
                    checkpoint_id=task["checkpoint"],
                    task_id=task["task"],
                    root_checkpoint_id=root_task["checkpoint"],
                    root_task_id=root_task["task"],
                )
            )
        return questions

    def node_of(self, task: dict[str, str]) -> str:
        """A task's path is `~pull, node`, or `~push, index of its Send`, or a function call inside either."""
        path = task["path"]
        while path.startswith("~"):
            kind, _, path = path[1:].partition(", ")
            if kind == PULL:
                return path.partition(", ")[0]
        index, sends = path.partition(", ")[0], self._sends.get(task["ns"], ())
        send = sends[int(index)] if index.isdigit() and int(index) < len(sends) else None
        return send.node if isinstance(send, Send) else ""


def _is_function_call(task: dict[str, str]) -> bool:
    """A `@task` of the functional API. Its caller reports the interrupt too."""
    return task["path"].count("~") > 1
