"""Accepts a run: new input, an answer, or a command."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from waypost.checkpoints.internals import CONFIG_KEY_RESUME_MAP, CONFIG_KEY_RESUMING
from waypost.db.assistants import get_assistant
from waypost.db.lifecycle import NewRun
from waypost.db.runs import Surroundings, get_surroundings
from waypost.db.thread_runs import has_active_answer
from waypost.domain.access import EVERYTHING, Caller, Scope
from waypost.domain.assistants import Assistant, default_assistant_id
from waypost.domain.errors import Invalid, WaypostError
from waypost.domain.reviews import Answer
from waypost.domain.run_request import RunRequest
from waypost.domain.runs import Run
from waypost.domain.threads import NewThread, Thread
from waypost.operations.assistants import assistant_id_for, served_assistant, usable_assistant
from waypost.operations.enqueue import Started, enqueue
from waypost.operations.guards import forbid_on_guarded_graph, is_guarded
from waypost.operations.idempotency import Idempotency, thread_id_for
from waypost.operations.notifications import check_webhook_url
from waypost.operations.run_intent import Intent
from waypost.operations.run_specs import check_command, requested_checkpoint
from waypost.operations.service import Service
from waypost.operations.threads import new_thread, thread_not_found
from waypost.runtime.validation import check_run_fits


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
    answers: list[Answer] = field(default_factory=list)
    overrides: set[tuple[str | None, str]] = field(default_factory=set)
    may_presume: bool = False

    async def decide(self) -> NewRun | Run:
        thread_id = self.thread_id or thread_id_for(self.run_id)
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
        needs_the_facts = (
            not request.input,
            request.multitask_strategy != "enqueue",
            self.thread_id and request.if_not_exists == "create",
            request.interrupt_before or request.interrupt_after,
            requested_checkpoint(request),
            CONFIG_KEY_RESUMING in request.config.configurable
            or CONFIG_KEY_RESUME_MAP in request.config.configurable,
            self.idempotency,
            self.scope.metadata,
        )
        if not is_first_look or not assistant or any(needs_the_facts):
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

        standing = thread if isinstance(thread, Thread) else thread.as_created()
        intent = Intent(
            self.service,
            self.caller,
            self.scope,
            request,
            assistant,
            standing,
            around.reviews,
            self.overrides,
        )
        spec, self.answers = await intent.work_out(self.answers)
        if not self.answers:
            await usable_assistant(self.service, self.caller, around.assistant, request.assistant_id)
        if graph := self.service.graphs.static(assistant.graph_id):
            check_run_fits(graph, spec)
        return NewRun(
            run_id=self.run_id,
            thread=thread,
            graph_id=assistant.graph_id,
            created_by=self.caller.identity,
            spec=spec,
            metadata=self.authorized["metadata"],
            answers=self.answers,
            multitask_strategy=request.multitask_strategy,
            spares_answers=is_guarded(self.service, thread.graph_id) and await self._spares_answers(standing),
            presumed_assistant=assistant if around.presumed else None,
            after_seconds=request.after_seconds,
            webhook=request.webhook,
            request_digest=self.idempotency.request_digest if self.idempotency else None,
        )

    async def _spares_answers(self, thread: Thread) -> bool:
        """On a guarded graph it must, until an admin's override is on record."""
        strategy = self.request.multitask_strategy
        if strategy not in ("interrupt", "rollback"):
            return True
        what = f"`multitask_strategy: {strategy}` against an answer"
        if (thread.graph_id, what) not in self.overrides:
            if not await has_active_answer(self.service.db, thread.thread_id):
                return True
            await forbid_on_guarded_graph(self.service, self.caller, thread.thread_id, thread.graph_id, what)
            self.overrides.add((thread.graph_id, what))
        return False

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
        on_completion = self.request.on_completion or ("keep" if self.thread_id else "delete")
        thread.temporary = on_completion == "delete"
        return thread
