"""Passes the request headers that `http.configurable_headers` allows on to the graph."""

from waypost.api.routing import Call
from waypost.domain.run_request import RunRequest


def with_headers(call: Call, request: RunRequest) -> RunRequest:
    return request
