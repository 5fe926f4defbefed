"""The checkpointer that graphs see: the stock saver's tables and reads, with Waypost's writes."""

import inspect
import random
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_serializable_checkpoint_metadata,
)
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg import AsyncCursor
from psycopg.rows import DictRow, dict_row

from waypost.checkpoints.internals import CONFIG_KEY_RESUMING, INTERRUPT
from waypost.checkpoints.journal import Journal, current_journal
from waypost.checkpoints.large_values import LargeValues
from waypost.checkpoints.rows import Rows, fits_inline
from waypost.checkpoints.serde import Reference, Serializer
from waypost.db import checkpoints as sql
from waypost.db.pool import Database, patiently

_PREFETCHED = 16
_random = random.Random()  # its own, as a graph may seed the shared one


class Saver(AsyncPostgresSaver):
    """Inside a run, writes go to the run's journal. Outside of one they are committed at once."""

    def __init__(self, db: Database, large_values: LargeValues, serde: Serializer | None = None) -> None:
        super().__init__(db.pool, serde=serde or Serializer())
        self._db = db
        self._large_values = large_values
        self._allowing: dict[frozenset[tuple[str, ...]], BaseCheckpointSaver[str]] = {}

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        where = config["configurable"]
        thread_id, ns, parent_id = where["thread_id"], where["checkpoint_ns"], where.get("checkpoint_id")
        labels = dict(get_serializable_checkpoint_metadata(config, metadata))
        if journal := _journal_of(config):
            await journal.put_checkpoint(self.serde, ns, parent_id, checkpoint, labels, new_versions)
        else:
            rows = Rows()
            rows.lacking_blob = {
                (ns, k) for k, v in checkpoint["channel_values"].items() if _stock_inlines(v)
            }
            rows.add_checkpoint(self.serde, ns, parent_id, checkpoint, labels, new_versions)
            await sql.insert_unfenced(self._db, thread_id, rows.take())
        return {
            "configurable": {"thread_id": thread_id, "checkpoint_ns": ns, "checkpoint_id": checkpoint["id"]}
        }

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        where = config["configurable"]
        task = {
            "ns": where["checkpoint_ns"],
            "checkpoint": where["checkpoint_id"],
            "task": task_id,
            "path": task_path,
        }
        if journal := _journal_of(config):
            journal.put_writes(self.serde, task, writes)
        else:
            rows = Rows()
            rows.add_writes(rows.encode_writes(self.serde, task, writes))
            await sql.insert_unfenced(self._db, where["thread_id"], rows.take())

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        read, ns = super().aget_tuple, config["configurable"].get("checkpoint_ns", "")
        if not (journal := _journal_of(config)):
            return await self._completed(await read(config))
        if journal.is_known_empty(ns):
            return None
        await journal.drain()

        async def read_whole() -> CheckpointTuple | None:
            if not ns and not get_checkpoint_id(config) and (head := journal.take_head()):
                row = sql.as_stock_row(journal.run.thread_id, head)
                return await self._completed(await self._load_checkpoint_tuple(row), journal)
            return await self._completed(await read(config), journal)

        saved = await patiently(read_whole)
        if saved and ns and journal.run.attempt > 1 and _is_of_an_earlier_call(saved, config, journal):
            # LangGraph tells each subgraph of a recovered step to go on. One with `checkpointer=True` that
            # had not begun would then ignore its input, and return what it returned the last time.
            config["configurable"][CONFIG_KEY_RESUMING] = False
        return saved

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        if config and (journal := _journal_of(config)):
            await journal.drain()
        # Collected first, since the stock saver holds a connection while it yields.
        found = [each async for each in super().alist(config, filter=filter, before=before, limit=limit)]
        for start in range(0, len(found), _PREFETCHED):
            page = found[start : start + _PREFETCHED]
            await self._prefetch(page)
            for each in page:
                await self._completed(each)
                yield each

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        read, thread_id = super().aget_delta_channel_history, config["configurable"]["thread_id"]
        journal = _journal_of(config)

        async def read_whole() -> Mapping[str, DeltaChannelHistory]:
            histories = await read(config=config, channels=channels)
            for channel, history in histories.items():
                await self._resolve_writes(thread_id, history["writes"])
                if isinstance(seed := history.get("seed"), Reference):
                    history["seed"] = await self._resolve_value(thread_id, channel, seed, journal)
            return histories

        if not journal:
            return await read_whole()
        await journal.drain()
        return await patiently(read_whole)

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> BaseCheckpointSaver[str]:
        """LangGraph asks for this at each run and each read."""
        key = frozenset(extra_allowlist)
        if key not in self._allowing:
            allowing = super().with_allowlist(extra_allowlist)
            if allowing is not self:
                cast(Saver, allowing)._allowing = {}  # a copy, which would share ours
            self._allowing[key] = allowing
        return self._allowing[key]

    def get_next_version(self, current: str | None, channel: None) -> str:
        """Sorts with the stock saver's versions. Each checkpoint holds dozens, so the random part is shorter."""
        number = int(str(current).partition(".")[0]) if current else 0
        return f"{number + 1:032}.{_random.getrandbits(48):x}"

    async def adelete_thread(self, thread_id: str) -> None:
        await sql.delete_checkpoints(self._db, [thread_id])

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await sql.delete_run_checkpoints(self._db, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await sql.copy_checkpoints(self._db, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await super().aprune(thread_ids, strategy=strategy)
        for thread_id in thread_ids:
            await sql.delete_unused_large_values(self._db, thread_id)

    @asynccontextmanager
    async def _cursor(self, *, pipeline: bool = False) -> AsyncGenerator[AsyncCursor[DictRow], None]:
        async with self._db.connection() as connection:
            yield connection.cursor(binary=True, row_factory=dict_row)

    async def _load_checkpoint_tuple(self, value: DictRow) -> CheckpointTuple:
        """As the stock saver's, without its hop to a thread, and noting what it had stored inline."""
        writes = self._load_writes(value.pop("pending_writes"))
        inline = value["checkpoint"].get("channel_values") or {}
        if (journal := current_journal.get()) is not None:
            ns = value["checkpoint_ns"]
            journal.rows.lacking_blob.update((ns, name) for name in inline if not fits_inline(inline[name]))
        loaded = await super()._load_checkpoint_tuple({**value, "pending_writes": None})
        return loaded._replace(pending_writes=writes)

    async def _completed(
        self, saved: CheckpointTuple | None, journal: Journal | None = None
    ) -> CheckpointTuple | None:
        """With its large values in place of their references."""
        if saved is None:
            return None
        where, values = saved.config["configurable"], saved.checkpoint["channel_values"]
        for channel, value in values.items():
            if isinstance(value, Reference):
                values[channel] = await self._resolve_value(where["thread_id"], channel, value, journal)
        await self._resolve_writes(where["thread_id"], saved.pending_writes or [])
        if journal:
            journal.pauses.note_checkpoint(where["checkpoint_ns"], saved.checkpoint)
        return saved

    async def _prefetch(self, page: list[CheckpointTuple]) -> None:
        """One query for the large values of many checkpoints, which mostly build on each other."""
        value_ids: dict[str, list[int]] = {}
        for saved in page:
            written = (value for _, _, value in saved.pending_writes or ())
            for value in (*saved.checkpoint["channel_values"].values(), *written):
                if isinstance(value, Reference):
                    value_ids.setdefault(saved.config["configurable"]["thread_id"], []).append(value.value_id)
        for thread_id, ids in value_ids.items():
            await self._large_values.get_many(thread_id, ids)

    async def _resolve_value(
        self, thread_id: str, channel: str, ref: Reference, journal: Journal | None
    ) -> Any:
        large = await self._large_values.get(thread_id, ref.value_id)
        if journal:
            journal.rows.latest[channel] = large
        return self.serde.loads_typed((ref.kind, large.content))

    async def _resolve_writes(self, thread_id: str, writes: list[tuple[str, str, Any]]) -> None:
        if value_ids := [value.value_id for _, _, value in writes if isinstance(value, Reference)]:
            large = await self._large_values.get_many(thread_id, value_ids)
            for index, (task_id, channel, ref) in enumerate(writes):
                if isinstance(ref, Reference):
                    writes[index] = (
                        task_id,
                        channel,
                        self.serde.loads_typed((ref.kind, large[ref.value_id].content)),
                    )


# LangGraph inspects it for each run.
Saver.aput_writes.__signature__ = inspect.signature(Saver.aput_writes)  # type: ignore[attr-defined]


def _journal_of(config: RunnableConfig) -> Journal | None:
    journal = current_journal.get()
    return journal if journal and journal.run.thread_id == config["configurable"]["thread_id"] else None


def _is_of_an_earlier_call(saved: CheckpointTuple, config: RunnableConfig, journal: Journal) -> bool:
    where = config["configurable"]
    if not where.get(CONFIG_KEY_RESUMING) or where.get("checkpoint_id"):
        return False
    # After a state edit, a pause outlives the checkpoint that called it.
    is_answered = journal.run.answers and any(write[1] == INTERRUPT for write in saved.pending_writes or ())
    return not is_answered and saved.metadata.get("parents") != where.get("checkpoint_map")


def _stock_inlines(value: Any) -> bool:
    return isinstance(value, str | int | float)
