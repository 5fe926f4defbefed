"""Runs a graph and turns what it streams into the protocol's events."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from langchain_core.messages import (
    BaseMessage,
    BaseMessageChunk,
    message_chunk_to_message,
    messages_from_dict,
)
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.constants import TAG_HIDDEN
from langgraph.errors import GraphDrained, ParentCommand
from langgraph.runtime import RunControl
from langgraph.types import Command

from waypost.checkpoints.internals import INTERRUPT
from waypost.domain.encoding import encode
from waypost.domain.runs import Breakpoints, RunSpec
from waypost.runtime.activity import Json, Namespace, Subgraphs, ToolCalls
from waypost.runtime.calls import context_for
from waypost.runtime.graphs import Graph

# What LangGraph must stream for a mode of the protocol, where the two differ.
_LIBRARY_MODES = {"messages-tuple": ["messages"], "events": ["updates"], "lifecycle": ["tasks", "updates"]}
_COORDINATES = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")
NOTHING: Any = object()


class Streamer:
    def __init__(self, spec: RunSpec, emit: Callable[[str, bytes], None]) -> None:
        self.values: Any = NOTHING  # the root graph's latest
        self.values_json: bytes | None = None  # the same, if it was encoded for an event
        # What shows a pause waits until the pause is recorded, so that an answer sent at once finds it.
        self.held: list[tuple[str, bytes]] = []
        self._paused = False
        self._spec = spec
        self._modes = set(spec.stream_mode)
        self._emit = emit
        self._messages: dict[str | None, BaseMessage] = {}
        self._metadata: Json | None = None
        self._metadata_json = b""
        self._tools = ToolCalls() if "tools" in self._modes else None
        self._subgraphs = Subgraphs() if "lifecycle" in self._modes else None
        self._unseen_messages: dict[str | None, Json] = {}  # their metadata, by id

    async def stream(
        self,
        graph: Graph,
        payload: Any,
        config: RunnableConfig,
        control: RunControl,
        stop_after: Breakpoints = None,
    ) -> None:
        spec = self._spec
        options: dict[str, Any] = {
            "context": context_for(graph, spec.context),
            "stream_mode": list(
                {"values"}.union(*(_LIBRARY_MODES.get(mode, [mode]) for mode in self._modes))
            ),
            "output_keys": graph.output_channels,
            "interrupt_before": spec.interrupt_before,
            "interrupt_after": stop_after or spec.interrupt_after,
            # LangGraph then waits for the saver after each step, and the journal decides for how long.
            "durability": "exit" if spec.durability == "exit" else "sync",
            "subgraphs": spec.stream_subgraphs or self._subgraphs is not None,
            "control": control,
        }
        if self._tools:
            config = merge_configs(config, {"callbacks": [self._tools]})
        try:
            await self._consume(graph, payload, config, options)
        except ParentCommand as raised:
            # For a `RemoteGraph`, whose own graph is the parent.
            command = raised.args[0]
            self._send("command", {"graph": Command.PARENT, "update": command.update, "goto": command.goto})
        except GraphDrained:
            raise  # the next attempt goes on with its subgraphs
        except BaseException as error:
            self._end_subgraphs(error if isinstance(error, Exception) else None)
            raise
        self._end_subgraphs(None)

    async def _consume(self, graph: Graph, payload: Any, config: RunnableConfig, options: Json) -> None:
        translate = self._translate_with_lifecycle if self._subgraphs else self._translate
        if "events" not in self._modes:
            chunks: AsyncIterator[Any] = graph.astream(payload, config, **options)
            async for chunk in chunks:
                translate(*chunk[::-1])
            return
        async for event in graph.astream_events(payload, config, version="v2", **options):
            is_root = not event["parent_ids"]
            if is_root and event["event"] == "on_chain_stream":
                translate(*event["data"]["chunk"][::-1])  # never sent as it is: it may hold the whole config
            elif TAG_HIDDEN not in event.get("tags", ()):
                self._send("events", event, hold=is_root and self._paused)

    def _translate_with_lifecycle(self, data: Any, mode: str, ns: Namespace) -> None:
        """LangGraph is streaming subgraphs for this mode's sake, whether the caller wants them or not."""
        assert self._subgraphs is not None
        if mode == "tasks":
            self._send_lifecycle(self._subgraphs.on_task(ns, data))
        if ns and not self._spec.stream_subgraphs:
            if mode == "messages":
                self._unseen_messages[_as_message(data[0]).id] = data[1]
            return
        if mode == "updates" and self._unseen_messages:
            # LangGraph takes these for streamed, and would not send them when the subgraph returns them.
            for message in _messages_in(data):
                if metadata := self._unseen_messages.pop(message.id, None):
                    self._translate((message, metadata), "messages")
        self._translate(data, mode, ns)

    def _end_subgraphs(self, error: Exception | None) -> None:
        if self._subgraphs:
            self._send_lifecycle(self._subgraphs.end_all(error))

    def _send_lifecycle(self, events: Iterable[Json]) -> None:
        for event in events:
            name = "|".join(("lifecycle", *event["namespace"]))
            self._send(name, event, hold=event["event"] == "interrupted")

    def _translate(self, data: Any, mode: str, ns: Namespace = ()) -> None:
        suffix = "|" + "|".join(ns) if ns else ""
        if mode == "messages":
            if "messages-tuple" in self._modes:
                message, metadata = data
                if metadata is not self._metadata:  # one dict serves all the tokens of a model's call
                    self._metadata, self._metadata_json = metadata, encode(metadata)
                self._emit("messages" + suffix, b"[%b,%b]" % (encode(message), self._metadata_json))
            else:
                self._accumulate(_as_message(data[0]), data[1])
            return
        if mode == "tools" and self._tools:
            self._send("tools" + suffix, self._tools.event(data))
            return

        shows_pause = _shows_pause(mode, data)
        self._paused |= shows_pause
        json = encode(_without_secrets(mode, data)) if mode in self._modes else None
        is_state = mode == "values" and not ns
        if is_state and not shows_pause:
            self.values, self.values_json = data, json
        if json is None:
            return
        if shows_pause or (is_state and self.held):
            self.held.append((mode + suffix, json))
        else:
            self._emit(mode + suffix, json)

    def _send(self, name: str, data: Any, *, hold: bool = False) -> None:
        if hold:
            self.held.append((name, encode(data)))
        else:
            self._emit(name, encode(data))

    def _accumulate(self, message: BaseMessage, metadata: dict[str, Any]) -> None:
        """The `messages` mode sends each message's whole text so far."""
        so_far = self._messages.get(message.id)
        if so_far is None:
            self._send("messages/metadata", {message.id: {"metadata": metadata}})
        if isinstance(message, BaseMessageChunk):
            message = so_far + message if isinstance(so_far, BaseMessageChunk) else message
            self._send("messages/partial", [message_chunk_to_message(message)])
        else:
            self._send("messages/complete", [message])
        self._messages[message.id] = message


def _as_message(message: BaseMessage | Json) -> BaseMessage:
    """A remote subgraph's messages come as JSON."""
    return (
        messages_from_dict([{"type": message["type"], "data": message}])[0]
        if isinstance(message, dict)
        else message
    )


def _messages_in(update: Any) -> Iterator[BaseMessage]:
    if isinstance(update, BaseMessage):
        yield update
    elif isinstance(update, dict | list | tuple):
        for item in update.values() if isinstance(update, dict) else update:
            yield from _messages_in(item)


def _shows_pause(mode: str, data: Any) -> bool:
    if mode in ("values", "updates"):
        return isinstance(data, dict) and INTERRUPT in data
    if mode == "debug":
        return bool(data["payload"].get("interrupts"))
    return mode == "tasks" and bool(data.get("interrupts"))


def _without_secrets(mode: str, data: Any) -> Any:
    """A checkpoint event carries the whole config, with whatever keys it holds."""
    if mode == "debug" and data["type"] == "checkpoint":
        payload = _without_secrets("checkpoints", data["payload"])
        for name, config in (
            ("checkpoint", payload["config"]),
            ("parent_checkpoint", payload["parent_config"]),
        ):
            payload[name] = config and config["configurable"]
        return {**data, "payload": payload}
    if mode != "checkpoints":
        return data
    configs = {
        name: {
            "configurable": {
                key: value for key, value in config["configurable"].items() if key in _COORDINATES
            }
        }
        for name in ("config", "parent_config")
        if (config := data[name])
    }
    return {**data, **configs}
