"""Passes the request headers that `http.configurable_headers` allows on to the graph."""

from typing import TypeVar

from waypost.api.routing import Call
from waypost.domain.credentials import names_a_credential
from waypost.domain.run_request import RunRequest

R = TypeVar("R", bound=RunRequest)


def with_headers(call: Call, request: R) -> R:
    patterns = call.service.config.http.configurable_headers
    if not patterns.includes or _may_be_a_guarded_answer(call, request):
        return request
    # Never a credential: what reaches a graph is stored with the run, where other callers may read it.
    allowed = {
        name: value
        for name, value in call.headers.items()
        if patterns.allows(name) and not names_a_credential(name)
    }
    # `context` wins over `configurable`, so the body cannot overrule what a gateway put in a header.
    return request.model_copy(update={"context": {**request.context, **allowed}}) if allowed else request


def _may_be_a_guarded_answer(call: Call, request: RunRequest) -> bool:
    """Such an answer must go on under the settings of the run that asked, so other headers would bar it."""
    is_guarded = any(rule.permission for rule in call.service.config.reviews)
    may_answer = request.command is not None or request.input is None
    return may_answer and (is_guarded or call.caller.is_reviewer)
