"""How one LangGraph thread lies in its lease's state.

    head/NAMESPACE                      the id of the latest checkpoint
    checkpoint/NAMESPACE/ID/            a checkpoint's record; ids are turned to sort newest first
    checkpoint/NAMESPACE/ID/SERIAL      the record of one call of `put_writes`
    part/…                              the parts of large values

Pending writes are only ever added, so storing them needs no read. Readers settle which count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    writes_sort_key,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from ._memory import STAMP, Gone, Memory, Turn
from ._parts import PARTS, Packer, Record, join, outline_of, outline_parts

_HEADS = "head/"
_CHECKPOINTS = "checkpoint/"


@dataclass(frozen=True)
class Thread:
    id: str
    memory: Memory
    serde: SerializerProtocol

    def config(self, ns: str, checkpoint_id: str) -> RunnableConfig:
        address = {"thread_id": self.id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
        return {"configurable": address}

    def read(self, ns: str, checkpoint_id: str | None) -> tuple[CheckpointTuple | None, Any]:
        """A checkpoint, by default the latest, and the stamp from before it was read."""
        missing = None
        while True:
            stamp, head = self.memory.get([STAMP, head_key(ns)])
            if not (wanted := checkpoint_id or head):
                return None, stamp
            found = next(self.history(ns, wanted), None)
            if found or checkpoint_id:
                return found, stamp
            # It was pruned during the read. To answer None would start the thread afresh.
            if head == missing:
                raise Gone(f"{self.memory.name!r} lacks some of its latest checkpoint, {head}.")
            missing = head

    def history(
        self, ns: str | None, checkpoint_id: str | None = None, before: str | None = None
    ) -> Iterator[CheckpointTuple]:
        """Checkpoints, newest first within each namespace."""
        parts: dict[str, bytes] = {}
        prefix = _CHECKPOINTS if ns is None else record_key(ns, checkpoint_id)
        for key, records in self._stored(prefix):
            turned = key.split("/")[2]
            if before and turned <= _turned(before):
                continue
            if checkpoint_id and turned != _turned(checkpoint_id):
                continue
            try:
                yield self._tuple(records, parts)
            except Gone:
                if self.memory.get([key]) != [None]:
                    raise

    def lineage(self, ns: str, checkpoint_id: str | None) -> Iterator[CheckpointTuple]:
        """A checkpoint and then its ancestors, fetched by the page."""
        stored, parts = self._stored(record_key(ns)), dict[str, bytes]()
        passed: dict[str, list[Record]] = {}
        while checkpoint_id:
            while (key := record_key(ns, checkpoint_id)) not in passed:
                if not (following := next(stored, None)):
                    return
                passed.update([following])
            yield (found := self._tuple(passed.pop(key), parts))
            parent = found.parent_config
            checkpoint_id = parent["configurable"]["checkpoint_id"] if parent else None

    def put(
        self,
        turn: Turn,
        ns: str,
        parent: str | None,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> None:
        packer, values = Packer(), []
        earlier = {each[0]: each for each in self._values_of(turn, ns, parent)}
        for name, value in checkpoint["channel_values"].items():
            version = str(checkpoint["channel_versions"].get(name))
            # An unchanged value is taken from the parent. That saves work, and it is also the true
            # one: by now the run may have changed the object that it passed.
            is_same = name not in new_versions and name in earlier and earlier[name][1] == version
            values.append(earlier[name] if is_same else [name, version, self._dump(packer, value)])
        rest = self._dump(packer, {**checkpoint, "channel_values": {}})
        record = packer.record([ns, parent, rest, self._dump(packer, metadata), values])
        key = record_key(ns, checkpoint["id"])
        turn.write({key: record, head_key(ns): checkpoint["id"]}, packer.parts)
        turn.notes[ns] = (checkpoint["id"], values)

    def _values_of(self, turn: Turn, ns: str, checkpoint_id: str | None) -> Any:
        """A stored checkpoint's `[channel, version, dumped value]` for each channel."""
        last_id, values = turn.notes.get(ns, (None, []))
        if checkpoint_id == last_id:
            return values
        if not checkpoint_id or not (record := turn.get([record_key(ns, checkpoint_id)])[0]):
            return []
        turn.stored_parts.update(record["parts"])
        return outline_of(record, self.memory.fetch(outline_parts(record), {}))[-1]

    def _dump(self, packer: Packer, value: Any) -> list[Any]:
        kind, data = self.serde.dumps_typed(value)
        return [kind, packer.cut(data)]

    def put_writes(
        self,
        turn: Turn,
        ns: str,
        checkpoint_id: str,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str,
    ) -> None:
        packer = Packer()
        dumped = [[channel, self._dump(packer, value)] for channel, value in writes]
        record = packer.record([task_id, task_path, dumped])
        turn.write({record_key(ns, checkpoint_id) + turn.serial(): record}, packer.parts)

    def delete(self, turn: Turn) -> None:
        """Each key goes before those that it names, so a delete cut short breaks nothing."""
        order = [_HEADS, _CHECKPOINTS, ""]
        keys = self.memory.keys()
        turn.delete(sorted(keys, key=lambda key: [*map(key.startswith, order)].index(True)))

    def prune(self, turn: Turn) -> None:
        """Keeps each namespace's latest checkpoint, and the ancestors that it is rebuilt from."""
        kept: set[str] = set()
        heads: dict[str, str] = {}
        for entry in self.memory.client.entries(self.memory.name, _HEADS):
            digest = entry.key.removeprefix(_HEADS)
            heads[digest] = _turned(entry.value)
            latest = next(self._stored(f"{_CHECKPOINTS}{digest}/{heads[digest]}/"))[1]
            kept.update(self._needed(self._tuple(latest, {})))
        doomed, used = [], set()
        for entry in self.memory.client.entries(self.memory.name, _CHECKPOINTS):
            _, digest, turned, serial = entry.key.split("/")
            # A task's writes may arrive ahead of their checkpoint.
            early = serial.startswith(f"{turn.lease.token:020}") and turned < heads.get(digest, "~")
            if entry.key.removesuffix(serial) in kept or early:
                used.update(entry.value["parts"])
            else:
                doomed.append(entry.key)
        turn.delete([*doomed, *(key for key in self.memory.keys(PARTS) if key not in used)])

    def _needed(self, latest: CheckpointTuple) -> Iterator[str]:
        """A DeltaChannel is rebuilt from its last stored value and the writes since."""
        ns, checkpoint = latest.config["configurable"]["checkpoint_ns"], latest.checkpoint
        yield record_key(ns, checkpoint["id"])
        deltas = latest.metadata.get("counters_since_delta_snapshot", {}).keys()
        if lacking := deltas & checkpoint["channel_versions"].keys():
            for each in self.lineage(ns, checkpoint["id"]):
                yield record_key(ns, each.checkpoint["id"])
                if not (lacking := lacking - each.checkpoint["channel_values"].keys()):
                    return

    def _stored(self, prefix: str) -> Iterator[tuple[str, list[Record]]]:
        """Each checkpoint's key, with its record followed by those of its writes."""
        entries = self.memory.client.entries(self.memory.name, prefix)
        for key, group in groupby(entries, lambda entry: entry.key.rpartition("/")[0] + "/"):
            first, *rest = group
            if first.key == key:
                yield key, [entry.value for entry in (first, *rest)]

    def _tuple(self, records: list[Record], parts: dict[str, bytes]) -> CheckpointTuple:
        def load(dumped: list[Any]) -> Any:
            return self.serde.loads_typed((dumped[0], join(dumped[1], parts)))

        self.memory.fetch((key for record in records for key in record["parts"]), parts)
        (ns, parent, rest, metadata, values), *calls = (outline_of(it, parts) for it in records)
        checkpoint = load(rest) | {"channel_values": {name: load(it) for name, _, it in values}}
        # A task's first result stands. Its errors, interrupts and answers replace earlier ones.
        writes: dict[tuple[str, int], tuple[Any, ...]] = {}
        for task_id, path, dumped in calls:
            for position, (channel, value) in enumerate(dumped):
                index = WRITES_IDX_MAP.get(channel, position)
                if index < 0 or (task_id, index) not in writes:
                    order = writes_sort_key(path, task_id, index)
                    writes[task_id, index] = (order, task_id, channel, value)
        return CheckpointTuple(
            self.config(ns, checkpoint["id"]),
            checkpoint,
            load(metadata),
            self.config(ns, parent) if parent else None,
            [(task, channel, load(value)) for _, task, channel, value in sorted(writes.values())],
        )


def head_key(ns: str) -> str:
    return _HEADS + _digest(ns)


def record_key(ns: str, checkpoint_id: str | None = None) -> str:
    """Without an id, what the keys of the whole namespace start with."""
    return f"{_CHECKPOINTS}{_digest(ns)}/" + (f"{_turned(checkpoint_id)}/" if checkpoint_id else "")


def _digest(ns: str) -> str:
    """Namespaces nest without limit, and keys have one."""
    return sha256(ns.encode()).hexdigest()[:24]


def _turned(checkpoint_id: str) -> str:
    return bytes(255 - byte for byte in checkpoint_id.encode()).hex()
