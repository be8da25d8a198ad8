"""An agent's memory as the state of one lease: what the LangGraph and OpenAI adapters share.

Every write is fenced. In a hold it goes under the hold's grant. Outside one it takes the lease for
itself, and applies only if nobody else has written since its caller read. A hold is remembered in a
context variable, so it passes to its run's own threads and tasks, and to no other run.
"""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote
from weakref import WeakValueDictionary

from ._errors import FencedError, refusal
from ._parts import decode_part, encode_part, in_batches
from ._sync import Client, Lease

# Every write sets this key to `[author, a random mark]`.
STAMP = "stamp"

_BYTES_A_WRITE = 850_000
_KEYS_A_WRITE = 490


class Gone(LookupError):
    """Something that a record names is not there, as when it is deleted during the read."""


@dataclass(frozen=True)
class Reading:
    """The stamp that a caller last read, and the author as which it writes outside a hold."""

    stamp: list[Any] | None
    author: str

    def stands(self, stamp: list[Any] | None) -> bool:
        return stamp == self.stamp or (stamp is not None and stamp[0] == self.author)


held_turns: ContextVar[tuple["Turn", ...]] = ContextVar("fencepost_turns", default=())
_locks: "WeakValueDictionary[Memory, threading.RLock]" = WeakValueDictionary()
_making_a_lock = threading.Lock()


@dataclass(frozen=True)
class Memory:
    client: Client
    name: str

    @classmethod
    def of(cls, client: Client, prefix: str, identifier: object) -> "Memory":
        """Escaping keeps each id apart from every other, and from the names of directories."""
        if identifier is None or identifier == "":
            raise ValueError("The id of a thread or session must not be empty.")
        return cls(client, prefix + quote(str(identifier), safe=""))

    def get(self, keys: Sequence[str]) -> list[Any]:
        """The keys' values in one request, with None for each that is missing."""
        results = self.client.batch({"op": "state", "lease": self.name, "key": key} for key in keys)
        for result in results:
            if result.status not in (200, 404):
                raise refusal(result.status, result.body, "state")
        return [result.body.get("value") for result in results]

    def keys(self, prefix: str = "") -> list[str]:
        return [entry.key for entry in self.client.entries(self.name, prefix)]

    def fetch(self, wanted: Iterable[str], parts: dict[str, bytes]) -> dict[str, bytes]:
        """Makes `parts` hold the wanted parts and no others. Those that it has are not fetched."""
        needed = set(wanted)
        for key in parts.keys() - needed:
            del parts[key]
        for keys in in_batches(needed - parts.keys()):
            for key, text in zip(keys, self.get(keys), strict=True):
                if text is None:
                    raise Gone(f"{self.name!r} lacks its key {key!r}.")
                parts[key] = decode_part(text)
        return parts

    def held(self) -> "Turn | None":
        return next((turn for turn in reversed(held_turns.get()) if turn.memory == self), None)

    def ensure_not_lost(self) -> None:
        if (turn := self.held()) and turn.lease.lost:
            turn.lease.ensure_live()

    @contextmanager
    def writing(
        self, reading: Reading | None = None, held: "Turn | None" = None, ahead: Sequence[str] = ()
    ) -> Iterator["Turn"]:
        """Gives one caller at a time a turn.

        `reading` is what the write rests on, if anything. A new turn fetches the keys of `ahead`.
        """
        if held := held or self.held():
            with held.lock:
                yield held
            return
        with _making_a_lock:
            lock = _locks.setdefault(self, threading.RLock())
        with lock, self.client.lease(self.name, wait=0) as lease:
            turn = Turn(self, lease, reading.author if reading else None)
            if reading and not reading.stands(turn.get([STAMP, *ahead])[0]):
                raise self.moved()
            yield turn

    def moved(self) -> FencedError:
        detail = f"Another run has written to {self.name!r} since this one read it. Start again"
        return FencedError("stale_read", f"{detail}, and use `hold` so that runs take turns.")


class Turn:
    """The right to write under one grant. Nobody else can, so what it has read stays true."""

    def __init__(self, memory: Memory, lease: Lease, author: str | None) -> None:
        self.memory = memory
        self.lease = lease
        self.author = author
        self.lock = threading.RLock()
        self.stored_parts: set[str] = set()
        self.notes: dict[str, Any] = {}
        """What the caller wants to remember of its writes, until anything is deleted."""
        self._known: dict[str, Any] = {}
        self._serial = 0

    def get(self, keys: Sequence[str]) -> list[Any]:
        """As `Memory.get`, but each key is fetched once and then kept up to date."""
        if unknown := [key for key in keys if key not in self._known]:
            self._known.update(zip(unknown, self.memory.get(unknown), strict=True))
        return [self._known[key] for key in keys]

    def serial(self) -> str:
        """Text that sorts after all that this or an earlier grant has been given."""
        self._serial += 1
        return f"{self.lease.token:020}.{self._serial:010}"

    def write(
        self,
        values: Mapping[str, Any],
        parts: Mapping[str, bytes] | None = None,
        *,
        staged: Mapping[str, Any] | None = None,
        delete: Sequence[str] = (),
    ) -> None:
        """Changes `values` and `delete` all at once.

        `parts` and `staged` go ahead if they do not fit, so they must mean nothing until then.
        """
        parts = parts or {}
        new = {key: encode_part(parts[key]) for key in parts if key not in self.stored_parts}
        request = {**values, STAMP: [self.author, secrets.token_hex(8)]}
        requests, size = [request], len(json.dumps([request, delete]))
        for key, value in {**new, **(staged or {})}.items():
            length = len(json.dumps([key, value]))
            if size + length > _BYTES_A_WRITE or len(request) + len(delete) >= _KEYS_A_WRITE:
                request, size = {}, 0
                requests.append(request)
            request[key] = value
            size += length
        for request in requests[1:]:
            self._send(request, ())
        self._send(requests[0], delete)
        self.stored_parts.update(parts)

    def delete(self, keys: Iterable[str]) -> None:
        """Deletes keys in the order given, in as many requests as that takes."""
        keys = list(keys)
        self.notes.clear()
        for start in range(0, len(keys), _KEYS_A_WRITE):
            self._send({}, keys[start : start + _KEYS_A_WRITE])

    def _send(self, values: Mapping[str, Any], delete: Sequence[str]) -> None:
        # A write that fails may have applied, and then nothing is known.
        known, self._known = self._known, {}
        self.stored_parts.difference_update(delete)
        self.lease.write(values, delete=delete)
        self._known = {key: None if key in delete else values.get(key, known[key]) for key in known}
