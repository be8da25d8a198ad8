"""Holding an agent's memory for a run, with `with` or `async with`."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import Any, Generic, TypeVar

from ._event_loop import shielded
from ._memory import Memory, Turn, held_turns
from ._sync import Lease
from ._threaded_worker import on_thread

T = TypeVar("T")


class MemoryHold(Generic[T]):
    """Takes the lease on entry, with the options of `Client.lease`, and releases it on exit."""

    def __init__(
        self, memory: Memory, author: str, gives: Callable[[Turn], T], **options: Any
    ) -> None:
        self._memory = memory
        self._author = author
        self._gives = gives
        self._options = options

    def __enter__(self) -> T:
        return self._begin(self._acquire())

    def __exit__(self, *_: object) -> None:
        self._end().__exit__()

    async def __aenter__(self) -> T:
        # Not on the loop's pool: waiters would fill it, and the holder needs it to write.
        granted = on_thread(Context(), self._acquire)

        def give_back() -> None:
            if not granted.exception():
                granted.result().__exit__()

        try:
            return self._begin(await asyncio.wrap_future(granted))
        except asyncio.CancelledError:
            on_thread(Context(), give_back)
            raise

    async def __aexit__(self, *_: object) -> None:
        await shielded(asyncio.to_thread(self._end().__exit__))

    def _acquire(self) -> Lease:
        return self._memory.client.lease(self._memory.name, **self._options)

    def _begin(self, lease: Lease) -> T:
        self._turn = Turn(self._memory, lease, self._author)
        held_turns.set((*held_turns.get(), self._turn))
        return self._gives(self._turn)

    def _end(self) -> Lease:
        # Not `reset`: a generator may leave the block in another context than it entered in.
        held_turns.set(tuple(turn for turn in held_turns.get() if turn is not self._turn))
        return self._turn.lease
