"""What a request to run means on a thread as it stands, and whether its caller may do that."""

from dataclasses import dataclass
from typing import Any

from waypost.checkpoints.internals import CONFIG_KEY_RESUME_MAP, CONFIG_KEY_RESUMING
from waypost.db.reviews import last_review
from waypost.domain.access import Caller, Scope
from waypost.domain.assistants import Assistant
from waypost.domain.errors import Conflict, Invalid, NotFound
from waypost.domain.reviews import Answer, Review
from waypost.domain.run_request import RunRequest
from waypost.domain.runs import RunSpec
from waypost.domain.threads import Thread
from waypost.operations.answers import admit_answers, bind_answers, is_by_id
from waypost.operations.guards import forbid_on_guarded_graph, forbid_reviewer_unless_owner, is_guarded
from waypost.operations.run_specs import add_request, assistant_spec, continuation, requested_checkpoint
from waypost.operations.service import Service

_BREAKPOINTS = "`interrupt_before` or `interrupt_after`"


@dataclass(slots=True)
class Intent:
    service: Service
    caller: Caller
    scope: Scope
    request: RunRequest
    assistant: Assistant
    thread: Thread
    reviews: list[Review]  # the latest one of each of the thread's questions
    overrides: set[tuple[str | None, str]]  # that an earlier look has put on record

    async def work_out(self, bound: list[Answer]) -> tuple[RunSpec, list[Answer]]:
        """`bound` is from an earlier look. An answer must not move on to a question that has come up since."""
        checkpoint = requested_checkpoint(self.request)
        at_pause = checkpoint is None or any(
            checkpoint.get("checkpoint_id") in (None, each.root_checkpoint_id, each.checkpoint_id)
            for each in self.thread.questions
        )
        resume, payload = await self._resume_and_input()
        if bound:
            resume = {answer.review.interrupt_id: answer.resume for answer in bound}
        elif resume is None and payload is None and at_pause and not self.request.command:
            breakpoints = [review.interrupt_id for review in self.reviews if review.kind == "breakpoint"]
            resume = dict.fromkeys(breakpoints) or None  # going on is how a breakpoint is answered

        if resume is None:
            spec, answers = await self._without_answers(payload, checkpoint), []
        else:
            answers = await bind_answers(self.service, self.thread.thread_id, self.reviews, resume)
            spec = await self._with_answers(answers, at_pause)
        await self._check_allowed(spec)
        return spec, answers

    async def _resume_and_input(self) -> tuple[Any, Any]:
        request = self.request
        if request.command:
            return request.command.resume, None
        # `RemoteGraph` as a subgraph sends its input again, with its parent's answers in the config.
        by_id = request.config.configurable.get(CONFIG_KEY_RESUME_MAP)
        resuming = request.config.configurable.get(CONFIG_KEY_RESUMING) is True
        pending = {review.interrupt_id: review for review in self.reviews if review.status == "pending"}
        if by_id and is_by_id(by_id):
            if ours := {key: answer for key, answer in by_id.items() if key in pending}:
                return ours, None
            was_ours = resuming and await last_review(self.service.db, self.thread.thread_id, list(by_id))
            if was_ours or not request.input:
                return by_id, None  # to be refused as stale
        if resuming and any(review.kind == "interrupt" for review in pending.values()):
            return None, None  # the parent had no answer for us, so the question is put again
        return None, request.input

    async def _with_answers(self, answers: list[Answer], at_pause: bool) -> RunSpec:
        if not at_pause:
            raise Conflict(
                "checkpoint: an answer goes to the open question. To answer an earlier one, replay to it."
            )
        if self.assistant.graph_id != self.thread.graph_id:
            raise Conflict(f"assistant_id: the question was asked by graph `{self.thread.graph_id}`.")
        spec = await self._on_top_of(continuation(self.caller, self.thread, answers))
        await admit_answers(self.service, self.caller, answers)
        return spec

    async def _without_answers(self, payload: Any, checkpoint: dict[str, Any] | None) -> RunSpec:
        thread, spec = self.thread, assistant_spec(self.caller, self.assistant)
        add_request(spec, self.request, trusted=self.caller.is_admin)
        spec.input, spec.checkpoint = payload, checkpoint
        if checkpoint and await self._checkpoint_id(checkpoint) is None:
            raise NotFound("checkpoint: the thread has no such checkpoint.")
        if spec.changes_state:
            return spec
        if thread.state_updated_at is None and thread.status == "idle":
            raise Invalid("input: needed, as the thread has no state to continue from.")
        # Going on under other settings would change what an approval was, or will be, given for.
        same_graph = self.assistant.graph_id == thread.graph_id
        if thread.resume_with and same_graph and is_guarded(self.service, thread.graph_id):
            return await self._on_top_of(RunSpec.parse(thread.resume_with))
        return spec

    async def _on_top_of(self, spec: RunSpec) -> RunSpec:
        """Lays the request over the settings of the run that asked."""
        # Breakpoints last for one call, as in LangGraph, unless leaving them out could pass a guard.
        if not is_guarded(self.service, self.thread.graph_id):
            spec.interrupt_before = spec.interrupt_after = None
        asked_under, before, after = spec.context, spec.interrupt_before, spec.interrupt_after
        add_request(spec, self.request, trusted=self.caller.is_admin)
        if spec.context != asked_under:
            await self._forbid_way_round("another config or context than the run that asked")
        if (before and not spec.interrupt_before) or (after and not spec.interrupt_after):
            await self._forbid_way_round(_BREAKPOINTS)
        return spec

    async def _check_allowed(self, spec: RunSpec) -> None:
        ways_round = {
            "`command.goto`": spec.goto,
            "`command.update`": spec.update,
            "a replay from a checkpoint": await self._is_replay(spec),
            _BREAKPOINTS: self.request.interrupt_before or self.request.interrupt_after,
            "another graph on this thread": self.thread.graph_id not in (None, self.assistant.graph_id),
        }
        for what, used in ways_round.items():
            if used:
                await self._forbid_way_round(what)
        if self.request.multitask_strategy in ("interrupt", "rollback") or not spec.answers:
            forbid_reviewer_unless_owner(self.caller, self.scope, self.thread)

    async def _is_replay(self, spec: RunSpec) -> bool:
        """Chat clients name the latest checkpoint with each new message, which replays nothing."""
        if not spec.checkpoint:
            return False
        may_be_latest = spec.input is not None and self.thread.status != "busy"
        return not (may_be_latest and spec.checkpoint == {"checkpoint_id": await self._checkpoint_id({})})

    async def _checkpoint_id(self, at: dict[str, Any]) -> str | None:
        saved = await self.service.saver.aget({"configurable": {"thread_id": self.thread.thread_id, **at}})
        return saved["id"] if saved else None

    async def _forbid_way_round(self, what: str) -> None:
        forbid_reviewer_unless_owner(self.caller, self.scope, self.thread)
        for graph_id in dict.fromkeys((self.thread.graph_id, self.assistant.graph_id)):
            if (graph_id, what) not in self.overrides:
                await forbid_on_guarded_graph(
                    self.service, self.caller, self.thread.thread_id, graph_id, what
                )
                self.overrides.add((graph_id, what))
