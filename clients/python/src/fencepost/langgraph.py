"""A LangGraph checkpointer whose writes are fenced. It needs the extra `fencepost[langgraph]`.

saver = FencepostSaver(Client())
with saver.hold("thread-1") as config:
    builder.compile(checkpointer=saver).invoke(question, config)
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any
from urllib.parse import unquote

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from . import _graph_runs
from ._checkpoints import Thread, head_key
from ._memory import Memory
from ._memory_hold import MemoryHold
from ._settings import DEFAULT_TTL
from ._sync import Client

__all__ = ["FencepostSaver"]


class FencepostSaver(BaseCheckpointSaver[int]):
    """Keeps each thread in the lease `prefix` + its id. One saver serves sync and async graphs."""

    def __init__(
        self, client: Client, *, prefix: str = "threads/", serde: SerializerProtocol | None = None
    ) -> None:
        if not isinstance(client, Client):
            raise TypeError("`client` must be a fencepost.Client, for async graphs too.")
        super().__init__(serde=serde)
        self.client = client
        self.prefix = prefix

    def hold(
        self,
        thread: str | RunnableConfig,
        *,
        ttl: float = DEFAULT_TTL,
        wait: float | None = None,
        max_hold: float | None = None,
    ) -> MemoryHold[RunnableConfig]:
        """Holds a thread, given by its id or a config, for a `with` or `async with` block.

        Waits in line for `wait` seconds (None: for ever), then raises HeldError. The block gets a
        config for the thread, which carries the hold to wherever it is used.
        """
        config: RunnableConfig = (
            thread if isinstance(thread, Mapping) else {"configurable": {"thread_id": thread}}
        )
        memory = self._thread_of(config).memory
        return MemoryHold(
            memory,
            "holder",
            lambda turn: _graph_runs.carrying(config, turn),
            ttl=ttl,
            wait=wait,
            max_hold=max_hold,
        )

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread = self._thread_of(config)
        found, stamp = thread.read(_ns(config), get_checkpoint_id(config))
        _graph_runs.note_read(thread.memory, config, found, stamp)
        return found

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        where = config.get("configurable", {}) if config else {}
        ns, only = where.get("checkpoint_ns"), where.get("checkpoint_id")

        def matching() -> Iterator[CheckpointTuple]:
            for thread_id in [where["thread_id"]] if "thread_id" in where else self._thread_ids():
                until = get_checkpoint_id(before) if before else None
                history = self._thread(thread_id).history(ns, only, until)
                if ns is None:
                    history = iter(sorted(history, key=_id_of, reverse=True))
                for each in history:
                    if all(each.metadata.get(key) == it for key, it in (filter or {}).items()):
                        yield each

        return islice(matching(), limit)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, ns, parent = self._thread_of(config), _ns(config), get_checkpoint_id(config)
        with _graph_runs.writing(thread.memory, config) as turn:
            _graph_runs.ensure_no_fork(turn, config, checkpoint["id"])
            metadata = get_checkpoint_metadata(config, metadata)
            thread.put(turn, ns, parent, checkpoint, metadata, new_versions)
        return thread.config(ns, checkpoint["id"])

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        thread, checkpoint_id = self._thread_of(config), config["configurable"]["checkpoint_id"]
        with _graph_runs.writing(thread.memory, config) as turn:
            thread.put_writes(turn, _ns(config), checkpoint_id, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        self.prune([thread_id], strategy="delete")

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Deletes all but the latest checkpoint of each namespace, or with "delete", everything."""
        if isinstance(thread_ids, str):
            raise TypeError(f"`thread_ids` takes a list: pass [{thread_ids!r}]")
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f'`strategy` must be "keep_latest" or "delete", not {strategy!r}')
        for thread in map(self._thread, thread_ids):
            with thread.memory.writing() as turn:
                (thread.delete if strategy == "delete" else thread.prune)(turn)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        """As the base class has it, but with a request for a page of ancestors and not for each."""
        thread, ns = self._thread_of(config), _ns(config)
        start = get_checkpoint_id(config) or thread.memory.get([head_key(ns)])[0]
        ancestors = islice(thread.lineage(ns, start), 1, None)
        histories: dict[str, DeltaChannelHistory] = {name: {"writes": []} for name in channels}
        lacking = set(channels)
        while lacking and (ancestor := next(ancestors, None)):
            values = ancestor.checkpoint["channel_values"]
            for name in lacking:
                writes = [each for each in ancestor.pending_writes or () if each[1] == name]
                histories[name]["writes"][:0] = writes
                if name in values:
                    histories[name]["seed"] = values[name]
            lacking -= values.keys()
        return histories

    def get_next_version(self, current: int | None, channel: None) -> int:
        # Writes fail in the background. This is called between steps, so here a fenced run stops.
        _graph_runs.ensure_not_lost()
        return super().get_next_version(current, channel)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread = self._thread_of(config)
        found, stamp = await asyncio.to_thread(thread.read, _ns(config), get_checkpoint_id(config))
        _graph_runs.note_read(thread.memory, config, found, stamp)
        return found

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while each := await asyncio.to_thread(lambda: next(found, None)):
            yield each

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        read = self.get_delta_channel_history
        return await asyncio.to_thread(read, config=config, channels=channels)

    def _thread(self, thread_id: str) -> Thread:
        return Thread(thread_id, Memory.of(self.client, self.prefix, thread_id), self.serde)

    def _thread_of(self, config: RunnableConfig) -> Thread:
        return self._thread(config["configurable"]["thread_id"])

    def _thread_ids(self) -> Iterator[str]:
        names = (each.lease[len(self.prefix) :] for each in self.client.list_leases(self.prefix))
        return (unquote(name) for name in names if name and "/" not in name)


def _ns(config: RunnableConfig) -> str:
    return str(config["configurable"].get("checkpoint_ns") or "")


def _id_of(found: CheckpointTuple) -> str:
    return found.checkpoint["id"]
