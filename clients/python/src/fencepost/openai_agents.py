"""A Session for the OpenAI Agents SDK whose writes are fenced. It needs `fencepost[openai-agents]`.

session = FencepostSession("chat-1", Client())
async with session.hold():
    await Runner.run(agent, question, session=session)
"""

import asyncio
import json
import secrets
from collections.abc import Callable
from itertools import islice
from typing import Any, TypeVar

from agents import SessionSettings, TResponseInputItem
from agents.memory.session_settings import resolve_session_limit

from ._event_loop import shielded
from ._memory import STAMP, Gone, Memory, Reading
from ._memory_hold import MemoryHold
from ._parts import Packer, Record, join, outline_of
from ._settings import DEFAULT_TTL
from ._sync import Client, Lease

__all__ = ["FencepostSession"]

T = TypeVar("T")

# This key holds the number of items, and their own keys start with it. An item beyond that number
# is not there yet, so items that take several requests still appear all at once.
_ITEMS = "items/"


class FencepostSession:
    """Keeps a conversation in the lease `prefix` + `session_id`."""

    def __init__(
        self,
        session_id: str,
        client: Client,
        *,
        prefix: str = "sessions/",
        session_settings: SessionSettings | None = None,
    ) -> None:
        if not isinstance(client, Client):
            raise TypeError("`client` must be a fencepost.Client, for async runs too.")
        self.session_id = session_id
        self.session_settings = session_settings
        self._memory = Memory.of(client, prefix, session_id)
        self._author = secrets.token_hex(8)
        self._reading: Reading | None = None

    def hold(
        self, *, ttl: float = DEFAULT_TTL, wait: float | None = None, max_hold: float | None = None
    ) -> MemoryHold[Lease]:
        """Holds the session for a `with` or `async with` block, which gets its lease.

        Waits in line for `wait` seconds (None: for ever), then raises HeldError.
        """
        return MemoryHold(
            self._memory,
            self._author,
            lambda turn: turn.lease,
            ttl=ttl,
            wait=wait,
            max_hold=max_hold,
        )

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The conversation, or its latest `limit` items, oldest first."""
        self._memory.ensure_not_lost()
        limit = resolve_session_limit(limit, self.session_settings)
        items, stamp = await asyncio.to_thread(self._read, limit)
        self._reading = Reading(stamp, self._author)
        return items

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Adds all of the items or none."""
        if items:
            await _settled(lambda: self._add(items))

    async def pop_item(self) -> TResponseInputItem | None:
        """Removes the latest item and returns it."""
        return await _settled(self._pop)

    async def clear_session(self) -> None:
        """Deletes everything that the session has stored."""
        await _settled(self._clear)
        self._reading = None

    def _read(self, limit: int | None) -> tuple[list[TResponseInputItem], Any]:
        [stamp] = self._memory.get([STAMP])
        while True:
            try:
                return self._latest(limit), stamp
            except Gone:
                earlier, [stamp] = stamp, self._memory.get([STAMP])
                if stamp == earlier:
                    raise

    def _latest(self, limit: int | None) -> list[TResponseInputItem]:
        entries = self._memory.client.entries(self._memory.name, _ITEMS)
        first = next(entries, None)
        count = first.value if first and first.key == _ITEMS else 0
        wanted = count if limit is None else max(0, min(limit, count))
        visible = (entry.value for entry in entries if entry.key > _key(count))
        records = list(islice(visible, wanted))
        if len(records) < wanted:
            raise Gone(f"{self._memory.name!r} lacks some of its {count} items.")
        return self._items(records[::-1])

    def _items(self, records: list[Record]) -> list[TResponseInputItem]:
        parts = self._memory.fetch((key for record in records for key in record["parts"]), {})
        return [json.loads(join(outline_of(record, parts)[0], parts)) for record in records]

    def _add(self, items: list[TResponseInputItem]) -> None:
        with self._memory.writing(self._reading) as turn:
            count = turn.get([_ITEMS])[0] or 0
            records, parts = {}, {}
            for index, item in enumerate(items, count):
                # Parts of its own can be deleted with the item.
                packer = Packer(scope=f"{index}/")
                records[_key(index)] = packer.record([packer.cut(json.dumps(item).encode())])
                parts.update(packer.parts)
            turn.write({_ITEMS: count + len(items)}, parts, staged=records)

    def _pop(self) -> TResponseInputItem | None:
        with self._memory.writing(self._reading) as turn:
            if not (count := turn.get([_ITEMS])[0]):
                return None
            [record] = self._memory.get([_key(count - 1)])
            [item] = self._items([record])
            turn.write({_ITEMS: count - 1}, delete=[_key(count - 1), *record["parts"]])
            return item

    def _clear(self) -> None:
        with self._memory.writing() as turn:
            # The count sorts first, so the session is empty from the first request on.
            turn.delete(self._memory.keys())


def _key(index: int) -> str:
    """Newest first."""
    return f"{_ITEMS}{10**12 - 1 - index:012}"


async def _settled(change: Callable[[], T]) -> T:
    """A cancellation waits for the change, so the caller's next read sees how it ended."""
    return await shielded(asyncio.to_thread(change))
