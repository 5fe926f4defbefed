"""Accepts a run: new input, an answer, or a command."""

import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4, uuid5

from waypost.checkpoints.internals import CONFIG_KEY_RESUME_MAP, CONFIG_KEY_RESUMING
from waypost.db.assistants import get_assistant
from waypost.db.lifecycle import NewRun
from waypost.db.reviews import last_review
from waypost.db.runs import Surroundings, get_run, get_surroundings
from waypost.domain.access import EVERYTHING, Caller, Scope
from waypost.domain.assistants import Assistant, default_assistant_id
from waypost.domain.errors import Conflict, Forbidden, Invalid, NotFound, WaypostError
from waypost.domain.reviews import Answer
from waypost.domain.run_request import RunRequest
from waypost.domain.runs import Run, RunSpec
from waypost.domain.threads import NewThread, Thread
from waypost.operations.answers import admit_answers, bind_answers, is_by_id
from waypost.operations.assistants import assistant_id_for, served_assistant, usable_assistant
from waypost.operations.enqueue import Started, enqueue
from waypost.operations.guards import forbid_on_guarded_graph, is_guarded
from waypost.operations.notifications import check_webhook_url
from waypost.operations.run_specs import add_request, assistant_spec, check_command, requested_checkpoint
from waypost.operations.service import Service
from waypost.operations.threads import new_thread, thread_not_found
from waypost.runtime.validation import check_run_fits

_IDEMPOTENT_RUNS = UUID("8f0c1f0e-5d0b-4c39-9d55-2f6f3f1b7a41")


@dataclass(frozen=True, slots=True)
class Idempotency:
    """The run's id derives from the key, so the table's primary key is what stops a second run."""

    run_id: str
    request_digest: str

    @classmethod
    def of(cls, caller: Caller, key: str, request: str) -> "Idempotency":
        run_id = uuid5(_IDEMPOTENT_RUNS, repr((caller.identity, key)))
        return cls(str(run_id), hashlib.sha256(request.encode()).hexdigest())

    async def earlier_run(self, service: Service) -> Run | None:
        run = await get_run(service.db, self.run_id, EVERYTHING)
        if run and run.request_digest != self.request_digest:
            raise Invalid("Idempotency-Key: it was used before, for a different request.")
        return run


async def start_run(
    service: Service,
    caller: Caller,
    thread_id: str | None,
    request: RunRequest,
    idempotency_key: str | None = None,
) -> Started:
    """With no `thread_id`, the run gets a thread of its own."""
    return await enqueue(
        service, await plan_run(service, caller, thread_id, request, idempotency_key, presume=True)
    )


async def plan_run(
    service: Service,
    caller: Caller,
    thread_id: str | None,
    request: RunRequest,
    idempotency_key: str | None = None,
    *,
    presume: bool = False,
) -> Callable[[], Awaitable[NewRun | Run]]:
    """What `enqueue` takes. Calling it checks the request against the thread, and changes nothing.

    With `presume`, the first call may skip reading the thread, and leave it to `enqueue` to find it missing.
    """
    check_command(request)
    if thread_id and request.on_completion == "delete" and request.if_not_exists != "create":
        raise Invalid("on_completion: `delete` is for a run that creates its thread.")
    if request.webhook:
        await check_webhook_url(service, request.webhook)
    idempotency = None
    if idempotency_key:
        idempotency = Idempotency.of(caller, idempotency_key, f"{thread_id} {request.model_dump_json()}")
    run_id = idempotency.run_id if idempotency else str(uuid4())
    assistant_id = assistant_id_for(service, request.assistant_id) if request.assistant_id else None
    value = {
        "thread_id": thread_id,
        "assistant_id": assistant_id,
        "run_id": run_id,
        "metadata": request.metadata,
        "multitask_strategy": request.multitask_strategy,
        "if_not_exists": request.if_not_exists,
        "after_seconds": request.after_seconds,
        "kwargs": {"input": request.input, "config": {"configurable": request.config.configurable}},
    }
    scope = await service.access.scope(caller, "threads", "create_run", value)
    decision = _Decision(service, caller, scope, thread_id, request, run_id, assistant_id, value, idempotency)
    decision.may_presume = presume
    return decision.decide


@dataclass(slots=True)
class _Decision:
    service: Service
    caller: Caller
    scope: Scope
    thread_id: str | None
    request: RunRequest
    run_id: str
    assistant_id: str | None
    authorized: dict[str, Any]
    idempotency: Idempotency | None
    answers: list[Answer] | None = None
    may_presume: bool = False

    async def decide(self) -> NewRun | Run:
        thread_id = self.thread_id or str(uuid5(_IDEMPOTENT_RUNS, self.run_id))
        if usual := self._usual_surroundings(thread_id):
            with suppress(WaypostError):  # a refusal must rest on the facts
                return await self._new_run(thread_id, usual)
        around = await self._surroundings(thread_id)
        # After the reviews were read: one that an earlier try has answered then has its run in sight.
        if self.idempotency and (earlier := await self.idempotency.earlier_run(self.service)):
            return earlier
        return await self._new_run(thread_id, around)

    def _usual_surroundings(self, thread_id: str) -> Surroundings | None:
        """Most runs bring input to the caller's own thread. The database can check that as it enqueues."""
        request, assistant = self.request, self.service.default_assistants.get(self.assistant_id)
        is_first_look, self.may_presume = self.may_presume, False
        if (
            not (is_first_look and assistant and request.input and request.multitask_strategy == "enqueue")
            or (self.thread_id and request.if_not_exists == "create")
            or (
                self.idempotency or self.scope.metadata or request.interrupt_before or request.interrupt_after
            )
            or (
                requested_checkpoint(request)
                or any(key.startswith("__") for key in request.config.configurable)
            )
        ):
            return None
        thread = NewThread(thread_id, self.caller.identity, None, {}).as_created() if self.thread_id else None
        return Surroundings(thread, thread is not None, assistant, [], presumed=True)

    async def _new_run(self, thread_id: str, around: Surroundings) -> NewRun:
        request = self.request
        assistant = served_assistant(
            self.service, around.assistant or await self._stand_in(around), request.assistant_id
        )
        if assistant.is_default:
            self.service.default_assistants[assistant.assistant_id] = assistant
        thread = around.thread or self._new_thread(thread_id, assistant)

        spec = await self._spec(thread, around, assistant)
        if self.answers:
            await admit_answers(self.service, self.caller, self.answers)
        else:
            await usable_assistant(self.service, self.caller, around.assistant, request.assistant_id)
        await self._check_allowed(thread, assistant, spec)
        if graph := self.service.graphs.static(assistant.graph_id):
            check_run_fits(graph, spec)
        return NewRun(
            run_id=self.run_id,
            thread=thread,
            graph_id=assistant.graph_id,
            created_by=self.caller.identity,
            spec=spec,
            metadata=self.authorized["metadata"],
            answers=self.answers or (),
            multitask_strategy=request.multitask_strategy,
            spares_answers=is_guarded(self.service, thread.graph_id) and not self.caller.is_admin,
            presumed_assistant=assistant if around.presumed else None,
            after_seconds=request.after_seconds,
            webhook=request.webhook,
            request_digest=self.idempotency.request_digest if self.idempotency else None,
        )

    async def _stand_in(self, around: Surroundings) -> Assistant | None:
        """A question can be answered after its assistant is deleted, as the thread has kept its settings."""
        thread = around.thread
        if thread and thread.graph_id and thread.questions and self.assistant_id == thread.assistant_id:
            return await get_assistant(self.service.db, default_assistant_id(thread.graph_id), EVERYTHING)
        return None

    async def _surroundings(self, thread_id: str) -> Surroundings:
        around = await get_surroundings(self.service.db, thread_id, self.scope, self.assistant_id)
        if (
            not around.thread
            and self.thread_id
            and (around.thread_id_taken or self.request.if_not_exists == "reject")
        ):
            raise thread_not_found(thread_id)
        if self.assistant_id:
            return around
        if not around.thread or not around.thread.graph_id:
            graphs = ", ".join(self.service.graphs.ids)
            raise Invalid(
                f"assistant_id: needed, as nothing has run on this thread. The graphs are: {graphs}."
            )
        self.assistant_id = around.thread.assistant_id or default_assistant_id(around.thread.graph_id)
        return await self._surroundings(thread_id)

    def _new_thread(self, thread_id: str, assistant: Assistant) -> NewThread:
        thread = new_thread(self.service, self.caller, thread_id, dict(self.authorized["metadata"]))
        thread.graph_id = assistant.graph_id
        thread.temporary = (
            self.request.on_completion or ("keep" if self.thread_id else "delete")
        ) == "delete"
        return thread

    async def _spec(self, thread: Thread | NewThread, around: Surroundings, assistant: Assistant) -> RunSpec:
        request, checkpoint = self.request, requested_checkpoint(self.request)
        questions = thread.questions if isinstance(thread, Thread) else []
        at_pause = checkpoint is None or any(
            checkpoint.get("checkpoint_id") in (None, each.root_checkpoint_id, each.checkpoint_id)
            for each in questions
        )
        resume, payload = await self._resume_and_input(thread.thread_id, around)
        if self.answers:
            # A second look must not move an answer on to a question that has come up since.
            resume = {answer.review.interrupt_id: answer.resume for answer in self.answers}
        elif resume is None and payload is None and at_pause and not request.command:
            breakpoints = [review.interrupt_id for review in around.reviews if review.kind == "breakpoint"]
            resume = dict.fromkeys(breakpoints) or None  # going on is how a breakpoint is answered

        if resume is None:
            spec = assistant_spec(self.caller, assistant)
            add_request(spec, request, trusted=self.caller.is_admin)
            spec.input, spec.checkpoint = payload, checkpoint
            await self._check_can_start(thread, spec)
            # Going on under other settings would change what an approval was, or will be, given for.
            if spec.changes_state or not isinstance(thread, Thread) or not thread.resume_with:
                return spec
            if is_guarded(self.service, thread.graph_id) and assistant.graph_id == thread.graph_id:
                return await self._under(RunSpec.parse(thread.resume_with), thread)
            return spec

        self.answers = await bind_answers(self.service, thread.thread_id, around.reviews, resume)
        assert isinstance(thread, Thread)
        if not at_pause:
            raise Conflict(
                "checkpoint: an answer goes to the open question. To answer an earlier one, replay to it."
            )
        if assistant.graph_id != thread.graph_id:
            raise Conflict(f"assistant_id: the question was asked by graph `{thread.graph_id}`.")
        return await self._under(continuation(self.caller, thread, self.answers), thread)

    async def _under(self, spec: RunSpec, thread: Thread) -> RunSpec:
        """Lays the request over the settings of the run that asked."""
        asked_under = spec.context
        add_request(spec, self.request, trusted=self.caller.is_admin)
        if spec.context != asked_under:
            await self._forbid_unless_free(thread, "another config or context than the run that asked")
        return spec

    async def _resume_and_input(self, thread_id: str, around: Surroundings) -> tuple[Any, Any]:
        request = self.request
        if request.command:
            return request.command.resume, None
        # `RemoteGraph` as a subgraph sends its input again, with its parent's answers in the config.
        by_id = request.config.configurable.get(CONFIG_KEY_RESUME_MAP)
        resuming = request.config.configurable.get(CONFIG_KEY_RESUMING) is True
        if by_id and is_by_id(by_id):
            pending = {review.interrupt_id for review in around.reviews if review.status == "pending"}
            if ours := {key: answer for key, answer in by_id.items() if key in pending}:
                return ours, None
            if not request.input or (resuming and await last_review(self.service.db, thread_id, list(by_id))):
                return by_id, None  # to be refused as stale
        if resuming and any(
            review.status == "pending" and review.kind == "interrupt" for review in around.reviews
        ):
            return None, None  # the parent had no answer for us, so the question is put again
        return None, request.input

    async def _check_can_start(self, thread: Thread | NewThread, spec: RunSpec) -> None:
        if spec.checkpoint:
            where = {"thread_id": thread.thread_id, **spec.checkpoint}
            if await self.service.saver.aget_tuple({"configurable": where}) is None:
                raise NotFound("checkpoint: the thread has no such checkpoint.")
        is_empty = isinstance(thread, NewThread) or (
            thread.state_updated_at is None and thread.status == "idle"
        )
        if is_empty and not spec.changes_state:
            raise Invalid("input: needed, as the thread has no state to continue from.")

    async def _check_allowed(self, thread: Thread | NewThread, assistant: Assistant, spec: RunSpec) -> None:
        request = self.request
        ways_round = {
            "`command.goto`": spec.goto,
            "`command.update`": spec.update,
            "a replay from a checkpoint": spec.checkpoint and not await self._is_latest(thread, spec),
            "`interrupt_before` or `interrupt_after`": spec.interrupt_before or spec.interrupt_after,
            "another graph on this thread": thread.graph_id not in (None, assistant.graph_id),
        }
        for what, used in ways_round.items():
            if used:
                await self._forbid_unless_free(thread, what)
                if thread.graph_id != assistant.graph_id:
                    await forbid_on_guarded_graph(
                        self.service, self.caller, thread.thread_id, assistant.graph_id, what
                    )
        if request.multitask_strategy in ("interrupt", "rollback") or not self.answers:
            self._forbid_unless_own(thread)

    async def _is_latest(self, thread: Thread | NewThread, spec: RunSpec) -> bool:
        """Chat clients name the checkpoint that they have seen with each new message."""
        assert spec.checkpoint is not None
        if (
            spec.input is None
            or spec.checkpoint.keys() != {"checkpoint_id"}
            or not isinstance(thread, Thread)
        ):
            return False
        head = await self.service.saver.aget_tuple({"configurable": {"thread_id": thread.thread_id}})
        return (
            thread.status != "busy"
            and head is not None
            and head.checkpoint["id"] == spec.checkpoint["checkpoint_id"]
        )

    async def _forbid_unless_free(self, thread: Thread | NewThread, what: str) -> None:
        self._forbid_unless_own(thread)
        await forbid_on_guarded_graph(self.service, self.caller, thread.thread_id, thread.graph_id, what)

    def _forbid_unless_own(self, thread: Thread | NewThread) -> None:
        if self.scope.reviewer and thread.owner != self.caller.identity:
            raise Forbidden("On someone else's thread, a reviewer may only answer its reviews.")


def continuation(caller: Caller, thread: Thread, answers: list[Answer]) -> RunSpec:
    """The run that delivers answers: as the user, and under the settings, of the run that asked."""
    assert thread.resume_with is not None
    spec = RunSpec.parse(thread.resume_with)
    spec.answers = {answer.review.interrupt_id: answer.resume for answer in answers}
    spec.answered_by = caller.identity
    return spec
