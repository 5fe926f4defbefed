"""A project's graphs, ready to run on Waypost's checkpointer and store."""

import copy
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
)
from typing import Any, TypeGuard

from langchain_core.runnables import RunnableConfig
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph_sdk.runtime import AccessContext

from waypost.domain.errors import NotFound, StartupError
from waypost.runtime.allowlist import allow_classes, project_classes
from waypost.runtime.factories import Factory, FactoryCall
from waypost.runtime.project import Project

Graph = Pregel[Any, Any, Any, Any]


class Graphs:
    def __init__(self, project: Project, only: Iterable[str] | None = None) -> None:
        self.project = project
        self._static: dict[str, Graph] = {}
        self._factories: dict[str, Factory] = {}
        self._node_caches: dict[str, InMemoryCache[Any]] = {}
        # Until `attach`, graphs can be inspected, and a factory that reads the store finds an empty one.
        self._checkpointer: BaseCheckpointSaver[Any] | None = None
        self._store: BaseStore = InMemoryStore()
        self.ids = list(project.config.python_graphs if only is None else only)
        for graph_id in self.ids:
            try:
                self._load(graph_id)
            except StartupError as error:
                raise StartupError(f"Graph `{graph_id}`: {error.message}") from error
        self._project_classes = project_classes(project)

    def __contains__(self, graph_id: object) -> bool:
        return graph_id in self._static or graph_id in self._factories

    def check_served(self, graph_id: str) -> None:
        if graph_id not in self:
            raise NotFound(f"Graph `{graph_id}` is not served here. There are: {', '.join(self.ids)}.")

    def description(self, graph_id: str) -> str | None:
        return self.project.config.graphs[graph_id].description

    def static(self, graph_id: str) -> Graph | None:
        """The graph, unless a factory builds it anew for each call."""
        return self._static.get(graph_id)

    def attach(self, checkpointer: BaseCheckpointSaver[Any], store: BaseStore) -> None:
        """Make every graph use this checkpointer and store, in place of any of its own."""
        self._checkpointer, self._store = checkpointer, store
        self._static = {graph_id: self._attached(graph_id, graph) for graph_id, graph in self._static.items()}

    def open(
        self,
        graph_id: str,
        config: RunnableConfig,
        access: AccessContext = "threads.create_run",
        context: Any = None,
    ) -> AbstractAsyncContextManager[Graph]:
        """The graph for one run or one read. What a factory set up for it lasts until the block ends."""
        if (graph := self._static.get(graph_id)) is not None:
            return nullcontext(graph)
        self.check_served(graph_id)
        config = {**config, "configurable": {**config.get("configurable", {})}}  # the factory may change it
        user = config["configurable"].get("langgraph_auth_user")
        return self._built(
            graph_id, FactoryCall(config, access, user, context, self._store, self._checkpointer)
        )

    def _load(self, graph_id: str) -> None:
        spec = self.project.config.graphs[graph_id].path
        target = self.project.load(spec)
        try:
            if _is_factory(target):
                self._factories[graph_id] = Factory(target)
            else:
                self._static[graph_id] = _compiled(target)
        except Exception as error:
            raise StartupError(self.project.explain(error, spec)) from error

    @asynccontextmanager
    async def _built(self, graph_id: str, call: FactoryCall) -> AsyncIterator[Graph]:
        failure: BaseException | None = None
        async with AsyncExitStack() as stack:
            try:
                built = await self._factories[graph_id].enter(call, stack)
                yield self._attached(graph_id, _compiled(built))
            except BaseException as error:
                failure = error
                raise
        if failure is not None:  # the factory swallowed it, which must not turn a failed run into a success
            raise failure

    def _attached(self, graph_id: str, original: Graph) -> Graph:
        # A copy, as the original may also be another graph's subgraph. `Pregel.copy` would validate it again
        # and lose what `compile` worked out.
        graph = copy.copy(original)
        graph.checkpointer, graph.store = self._checkpointer, self._store
        if graph.name == "LangGraph":  # what `compile` calls one with no name
            graph.name = graph_id
        allowed = allow_classes(graph, self._project_classes)
        if graph.cache is None and self._checkpointer is not None:
            if graph_id not in self._node_caches:
                serde = self._checkpointer.with_allowlist(allowed).serde
                self._node_caches[graph_id] = InMemoryCache(serde=serde)
            graph.cache = self._node_caches[graph_id]
        return graph


def _is_factory(target: object) -> TypeGuard[Callable[..., Any]]:
    if isinstance(target, type):  # any class can be called, but an instance of most leads to no graph
        return issubclass(
            target, (Pregel, StateGraph, Awaitable, AbstractContextManager, AbstractAsyncContextManager)
        )
    return callable(target) and not isinstance(target, Pregel)


def _compiled(target: object) -> Graph:
    if isinstance(target, StateGraph):
        return target.compile()
    if isinstance(target, Pregel):
        return target
    found = f"the class `{target.__name__}`" if isinstance(target, type) else type(target).__name__
    raise TypeError(f"expected a graph, a StateGraph or a function that returns one, but got {found}")
