"""Turns checkpoints and task writes into the rows that `waypost.insert_checkpoint_rows` takes."""

from collections.abc import Sequence
from typing import Any

import orjson
from langgraph.checkpoint.base import WRITES_IDX_MAP, ChannelVersions, Checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol

from waypost.checkpoints.internals import DeltaSnapshot
from waypost.checkpoints.large_values import LARGE_BYTES, LargeValue, next_version, to_base64
from waypost.domain.errors import WaypostError
from waypost.domain.runs import Document

LARGE_TYPE_PREFIX = "waypost:"
STATE = ""  # stands for the thread's values as JSON, beside the channels
_MAX_INLINE_TEXT = 100

Write = dict[str, Any]


class UnserializableState(WaypostError):
    pass


def fits_inline(value: Any) -> bool:
    """Whether JSONB gives it back unchanged. Floats, NUL and subclasses would not survive."""
    if type(value) is str:
        return len(value) <= _MAX_INLINE_TEXT and value.isprintable()
    return value is None or type(value) is bool or (type(value) is int and abs(value) < 2**63)


class Rows:
    """The rows of one thread that wait to be written, and the large values that the next ones build on."""

    def __init__(self) -> None:
        self.latest: dict[str, LargeValue] = {}  # by channel, in whichever subgraph
        # Channels that the stock saver left inline and we would not, so that they have no blob yet.
        self.lacking_blob: set[tuple[str, str]] = set()
        self._tables: dict[str, dict[Any, Any]] = {}

    def __bool__(self) -> bool:
        return bool(self._tables)

    def take(self) -> dict[str, Any]:
        tables, self._tables = self._tables, {}
        return {name: list(rows.values()) for name, rows in tables.items()}

    def add(self, table: str, key: Any, row: Any) -> None:
        self._tables.setdefault(table, {})[key] = row

    def add_checkpoint(
        self,
        serde: SerializerProtocol,
        ns: str,
        parent_id: str | None,
        checkpoint: Checkpoint,
        metadata: dict[str, Any],
        new_versions: ChannelVersions,
    ) -> None:
        inline = {}
        for channel, value in checkpoint["channel_values"].items():
            if fits_inline(value):
                inline[channel] = value
                continue
            if isinstance(value, DeltaSnapshot):
                inline[channel] = True  # the stock saver's marker
            if channel in new_versions or (ns, channel) in self.lacking_blob:
                self.lacking_blob.discard((ns, channel))
                version = str(new_versions.get(channel) or checkpoint["channel_versions"][channel])
                blob = self._blob(serde, channel, value, is_next_version=True)
                self.add("blobs", (ns, channel, version), {"ns": ns, "version": version, **blob})
        # Encoded now, as LangGraph goes on changing these dicts.
        row = {
            "ns": ns,
            "id": checkpoint["id"],
            "parent": parent_id,
            "checkpoint": {**checkpoint, "channel_values": inline},
            "metadata": metadata,
        }
        self.add("checkpoints", (ns, checkpoint["id"]), orjson.Fragment(orjson.dumps(row)))

    def encode_writes(
        self, serde: SerializerProtocol, task: dict[str, str], writes: Sequence[tuple[str, Any]]
    ) -> list[Write]:
        return [
            {**task, "idx": WRITES_IDX_MAP.get(channel, index), **self._blob(serde, channel, value)}
            for index, (channel, value) in enumerate(writes)
        ]

    def add_writes(self, writes: Sequence[Write]) -> None:
        table = self._tables.setdefault("writes", {})
        for write in writes:
            key = (write["ns"], write["checkpoint"], write["task"], write["idx"])
            if write["idx"] < 0 or key not in table:  # as in the database: output is written once
                table[key] = write

    def add_document(self, json: bytes, *, is_state: bool = True) -> Document:
        if len(json) < LARGE_BYTES:
            return Document(text=json.decode())
        return Document(value_id=self._add_large(STATE, json, is_next_version=is_state).value_id)

    def _blob(
        self, serde: SerializerProtocol, channel: str, value: Any, *, is_next_version: bool = False
    ) -> dict[str, str]:
        try:
            kind, data = serde.dumps_typed(value)
        except Exception as error:
            raise UnserializableState(f"The value for `{channel}` cannot be saved: {error}") from error
        if len(data) >= LARGE_BYTES:
            large = self._add_large(channel, bytes(data), is_next_version=is_next_version)
            kind, data = LARGE_TYPE_PREFIX + kind, b"%d" % large.value_id
        return {"channel": channel, "type": kind, "data": to_base64(data)}

    def _add_large(self, channel: str, content: bytes, *, is_next_version: bool) -> LargeValue:
        """A task's write builds on its channel too, but is no base for more: it may be just a small part."""
        previous = self.latest.get(channel) or self._most_alike(channel, content)
        if previous and previous.content == content:
            value = previous
        else:
            value, row = next_version(previous, content)
            self.add("large_values", value.value_id, row)
        if is_next_version:
            self.latest[channel] = value
        return value

    def _most_alike(self, channel: str, content: bytes) -> LargeValue | None:
        """A value with no earlier version is often a copy: of the input, or of a channel that a `Send` carries."""
        others = [
            value
            for name, value in self.latest.items()
            if STATE not in (name, channel) and len(content) / 2 < len(value.content) < len(content) * 2
        ]
        return min(others, key=lambda value: abs(len(value.content) - len(content)), default=None)
