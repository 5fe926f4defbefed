"""Turns a request into what a worker executes. Nothing that a client sends can steer LangGraph's internals."""

from typing import Any

from waypost.domain.access import Caller
from waypost.domain.assistants import Assistant
from waypost.domain.errors import Invalid
from waypost.domain.reviews import Answer
from waypost.domain.run_request import CheckpointBody, ConfigBody, RunRequest
from waypost.domain.runs import RunSpec
from waypost.domain.threads import Thread
from waypost.operations.answers import BY_ID
from waypost.runtime.calls import without_reserved

_PASSED_ON = ("recursion_limit", "max_concurrency", "run_name")


def assistant_spec(caller: Caller, assistant: Assistant) -> RunSpec:
    spec = RunSpec(assistant_id=assistant.assistant_id, user=caller.as_user())
    if not assistant.is_default and (labels := without_reserved(assistant.metadata)):
        spec.config["metadata"] = labels
    if assistant.config or assistant.context:
        add_settings(spec, ConfigBody.model_validate(assistant.config), assistant.context, trusted=True)
        if not assistant.shows_settings_to(caller):
            spec.private = list(spec.context)
    return spec


def continuation(caller: Caller, thread: Thread, answers: list[Answer]) -> RunSpec:
    """The run that delivers answers: as the user, and under the settings, of the run that asked."""
    assert thread.resume_with is not None
    spec = RunSpec.parse(thread.resume_with)
    spec.answers = {answer.review.interrupt_id: answer.resume for answer in answers}
    spec.answered_by = caller.identity
    return spec


def add_settings(spec: RunSpec, config: ConfigBody, context: dict[str, Any], *, trusted: bool) -> None:
    """Lays `config` and `context` over the spec's. Only a trusted caller may name the user that it acts for."""
    given = without_reserved({**(config.model_extra or {}), **config.configurable, **context})
    if not trusted:
        given.pop("user_id", None)
    spec.context = {**spec.context, **given}
    spec.private = [name for name in spec.private if name not in given]
    merged = {name: value for name in _PASSED_ON if (value := getattr(config, name)) is not None}
    if config.tags:
        merged["tags"] = list(dict.fromkeys([*spec.config.get("tags", ()), *config.tags]))
    if config.metadata:
        merged["metadata"] = {**spec.config.get("metadata", {}), **without_reserved(config.metadata)}
    spec.config = {**spec.config, **merged}


def add_request(spec: RunSpec, request: RunRequest, *, trusted: bool) -> None:
    """The spec keeps the settings that the request does not name, other than how it is streamed."""
    add_settings(spec, request.config, request.context, trusted=trusted)
    if request.interrupt_before is not None:
        spec.interrupt_before = request.interrupt_before
    if request.interrupt_after is not None:
        spec.interrupt_after = request.interrupt_after
    if request.durability:
        spec.durability = request.durability
    elif request.checkpoint_during is not None:
        spec.durability = "async" if request.checkpoint_during else "exit"
    modes = request.stream_mode
    spec.stream_mode = [modes] if isinstance(modes, str) else modes or ["values"]
    spec.stream_subgraphs = request.stream_subgraphs
    if tracer := request.langsmith_tracer:
        spec.langsmith_tracer = tracer.model_dump(mode="json", exclude_none=True)
    if command := request.command:
        spec.update = command.update or None
        spec.goto = [to if isinstance(to, str) else to.model_dump() for to in command.goto] or None


def check_command(request: RunRequest) -> None:
    if (command := request.command) is None:
        return
    if request.input is not None and request.input != {}:
        raise Invalid(
            "input: a run takes `input` or `command`, not both. To change the state, use `command.update`."
        )
    if command.resume is None and not command.update and not command.goto:
        raise Invalid(f"command: it has no `resume`, `update` or `goto`. To answer with null, {BY_ID}.")


def requested_checkpoint(request: RunRequest) -> dict[str, Any] | None:
    checkpoint_id = request.checkpoint_id or request.config.configurable.get("checkpoint_id")
    if not checkpoint_id and not request.checkpoint:
        return None
    if not isinstance(checkpoint_id, str | None):
        raise Invalid("config.configurable.checkpoint_id: expected text.")
    return coordinates(request.checkpoint, checkpoint_id)


def coordinates(checkpoint: CheckpointBody | None, checkpoint_id: str | None) -> dict[str, Any] | None:
    given = checkpoint.coordinates() if checkpoint else {}
    if checkpoint_id and given.setdefault("checkpoint_id", checkpoint_id) != checkpoint_id:
        raise Invalid("checkpoint_id: it differs from `checkpoint.checkpoint_id`. Send one of the two.")
    return given or None
