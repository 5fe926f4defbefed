"""Calls a function that builds a graph, in any of the forms that the LangGraph server accepts."""

import asyncio
import contextvars
import dataclasses
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from functools import partial
from typing import Any, Literal, get_args

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore
from langgraph_sdk.runtime import AccessContext, ServerRuntime
from pydantic import BaseModel

# The SDK exports the two kinds of runtime only as the members of this union.
_ExecutionRuntime, _ReadRuntime = (kind.__origin__ for kind in get_args(ServerRuntime.__value__))

Role = Literal["config", "runtime", "store", "checkpointer"]


@dataclasses.dataclass(frozen=True, slots=True)
class FactoryCall:
    config: RunnableConfig
    access: AccessContext
    user: Any
    context: Any
    store: BaseStore
    checkpointer: BaseCheckpointSaver[Any] | None


class Factory:
    def __init__(self, function: Callable[..., Any]) -> None:
        if inspect.isasyncgenfunction(function):
            function = asynccontextmanager(function)
        elif inspect.isgeneratorfunction(function):
            function = contextmanager(function)
        self._function = function
        inner = inspect.unwrap(function)
        self._is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
        self._parameters = _assign_roles(function)
        runtime = self._parameters.get("runtime")
        self._context_class = _context_class(runtime.annotation, inner) if runtime else None

    async def enter(self, call: FactoryCall, stack: AsyncExitStack) -> Any:
        """What the function builds. If it is a context manager, it stays open until `stack` closes."""
        build = self._bind(call)
        built = build() if self._is_async else await asyncio.to_thread(build)
        if inspect.isawaitable(built):
            built = await built
        if isinstance(built, AbstractAsyncContextManager):
            return await stack.enter_async_context(built)
        if isinstance(built, AbstractContextManager):
            return await stack.enter_async_context(_entered_in_thread(built))
        return built

    def _bind(self, call: FactoryCall) -> Callable[[], Any]:
        build = self._function
        for role, parameter in self._parameters.items():
            value = self._runtime(call) if role == "runtime" else getattr(call, role)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                build = partial(build, value)
            else:
                build = partial(build, **{parameter.name: value})
        return build

    def _runtime(self, call: FactoryCall) -> Any:
        common = {"access_context": call.access, "user": call.user, "store": call.store}
        if call.access != "threads.create_run":
            return _ReadRuntime(**common)
        return _ExecutionRuntime(**common, context=_as_instance(self._context_class, call.context))


def _assign_roles(function: Callable[..., Any]) -> dict[Role, inspect.Parameter]:
    roles: dict[Role, inspect.Parameter] = {}
    for parameter in inspect.signature(function).parameters.values():
        role = _role_of(parameter)
        if role in roles:
            raise TypeError(
                f"a graph factory takes at most `config` and `runtime`; nothing fills `{parameter.name}`"
            )
        if role:
            roles[role] = parameter
    return roles


def _role_of(parameter: inspect.Parameter) -> Role | None:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return None
    # Compared as text, since an annotation may be a string that cannot be evaluated.
    annotation = str(parameter.annotation)
    if "ServerRuntime" in annotation or parameter.name == "runtime":
        return "runtime"
    if "RunnableConfig" in annotation or parameter.name == "config":
        return "config"
    if parameter.default is not parameter.empty:
        return None
    if parameter.name == "store":
        return "store"
    return "checkpointer" if parameter.name == "checkpointer" else "config"


def _context_class(annotation: Any, function: Callable[..., Any]) -> type[Any] | None:
    """The `Context` in `runtime: ServerRuntime[Context]`."""
    if isinstance(annotation, str):
        # Evaluated alone, as the function's other annotations may be imported for type checkers only.
        with suppress(NameError):
            names = {"ServerRuntime": ServerRuntime, **getattr(function, "__globals__", {})}
            annotation = eval(annotation, names)
    return next((argument for argument in get_args(annotation) if isinstance(argument, type)), None)


def _as_instance(cls: type[Any] | None, context: Any) -> Any:
    if cls is None or not isinstance(context, dict):
        return context
    if issubclass(cls, BaseModel):
        return cls.model_validate(context)
    if dataclasses.is_dataclass(cls):
        names = {field.name for field in dataclasses.fields(cls) if field.init}
        return cls(**{name: value for name, value in context.items() if name in names})
    return context


@asynccontextmanager
async def _entered_in_thread(manager: AbstractContextManager[Any]) -> AsyncIterator[Any]:
    # Such factories often set context variables, for tracing. The run must see them, and the manager can
    # only reset them in the context where it set them.
    context = contextvars.copy_context()
    value = await asyncio.to_thread(context.run, manager.__enter__)
    tokens = [variable.set(setting) for variable, setting in context.items()]
    try:
        yield value
    except BaseException as error:
        await asyncio.to_thread(context.run, manager.__exit__, type(error), error, error.__traceback__)
        raise
    else:
        await asyncio.to_thread(context.run, manager.__exit__, None, None, None)
    finally:
        for token in tokens:
            token.var.reset(token)
