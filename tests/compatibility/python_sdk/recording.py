"""One blocking interface to both of the SDK's clients, which notes the methods and parameters that are used."""

import inspect
from collections.abc import AsyncIterator
from types import SimpleNamespace

# These say nothing about a server: the SDK's connection, and its way to add anything to a request.
_PLUMBING = {"http", "close", "aclose"}
_PASSED_THROUGH = {"headers", "params"}
_END = object()


class RecordingClient:
    """An async client needs the `asyncio.Runner` to run its calls on."""

    def __init__(self, client, runner=None):
        self._runner = runner
        self._parameters = {}  # by method
        self._used = {}
        for name, resource in _public(client).items():
            assert not callable(resource), f"the client has gained the method {name}"
            methods = {each: self._wrap(f"{name}.{each}", call) for each, call in _public(resource).items()}
            setattr(self, name, SimpleNamespace(**methods))

    def never_used(self):
        methods = {name for name in self._parameters if name not in self._used}
        return methods | {
            f"{name}({parameter})"
            for name, used in self._used.items()
            for parameter in self._parameters[name] - used
        }

    def _wrap(self, name, method):
        signature = inspect.signature(method)
        self._parameters[name] = set(signature.parameters) - _PASSED_THROUGH

        def call(*args, **kwargs):
            self._used.setdefault(name, set()).update(signature.bind(*args, **kwargs).arguments)
            result = method(*args, **kwargs)
            if inspect.isawaitable(result):
                result = self._finish(result)
            return self._iterate(result) if isinstance(result, AsyncIterator) else result

        return call

    def _iterate(self, stream):
        try:
            while (part := self._finish(anext(stream, _END))) is not _END:
                yield part
        finally:
            self._finish(stream.aclose())

    def _finish(self, awaitable):
        return self._runner.get_loop().run_until_complete(awaitable)


def _public(holder):
    names = (name for name in dir(holder) if not name.startswith("_") and name not in _PLUMBING)
    return {name: getattr(holder, name) for name in names}
