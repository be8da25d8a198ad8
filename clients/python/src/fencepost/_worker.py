"""A queue's worker: it claims a task for each free slot, and counts how the attempts end.

The blocking client's worker runs on an event loop too, because only there can a wait be cut short.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import _acquire, _wire
from ._carrier import Carrier
from ._errors import CompletedError
from ._event_loop import LoopRunner, shielded
from ._hold import Hold
from ._holding import let_go
from ._plan import Plan, now
from ._settings import Settings, millis
from ._settling import report_loss, settle

Handling = Callable[[], Awaitable[Any]]
"""Runs the handler on one task, and gives what it returned or raised."""


@dataclass(frozen=True)
class Worked:
    """How many of a worker's attempts ended each way."""

    completed: int
    failed: int
    lost: int


@dataclass(frozen=True)
class Terms:
    settings: Settings
    queue: str
    concurrency: int
    until_drained: bool
    holder: str | None
    ttl: float
    max_hold: float | None

    def __post_init__(self) -> None:
        if not (isinstance(self.concurrency, int) and self.concurrency >= 1):
            raise ValueError(f"`concurrency` must be 1 or more, not {self.concurrency!r}")

    def claim(self, limit: int, *, patient: bool) -> Plan[list[Hold]]:
        asked = _wire.Claim(
            holder=_acquire.label(self.settings, self.holder),
            ttl_ms=millis(self.ttl),
            queue=self.queue,
            limit=limit,
            until_drained=self.until_drained,
        )
        return _acquire.acquire(self.settings, asked, None, self.max_hold, patient=patient)


class Worker:
    def __init__(
        self,
        terms: Terms,
        runner: LoopRunner,
        take: Callable[[Hold], Handling],
        is_stopped: Callable[[], bool],
    ) -> None:
        """`take` starts to renew a claimed task."""
        self._terms, self._runner, self._take, self._is_stopped = terms, runner, take, is_stopped
        self._slot_freed = asyncio.Event()
        self._carrier = Carrier(terms.settings, runner, self._slot_freed.set)
        self._running: dict[Hold, asyncio.Task[None]] = {}
        self._endings: Counter[str] = Counter()

    async def run(self) -> Worked:
        feeding = asyncio.create_task(self._feed())
        try:
            while not (feeding.done() or self._is_stopped()):
                await asyncio.wait([feeding], timeout=0.1)
            await _cancel([feeding])
            self._carrier.close()
            while self._running:
                await asyncio.wait(self._running.values())
        finally:
            await shielded(self._hand_back(feeding))
        with suppress(asyncio.CancelledError, CompletedError):
            feeding.result()
        return Worked(*(self._endings[how] for how in ("completed", "failed", "lost")))

    async def _hand_back(self, feeding: asyncio.Task[None]) -> None:
        holds = list(self._running)
        await _cancel([feeding, *self._running.values()])
        await self._runner.run(let_go(holds))

    def _free(self) -> int:
        return self._terms.concurrency - len(self._running) + len(self._carrier.aboard)

    async def _feed(self) -> None:
        answered = False
        while not self._is_stopped():
            limit = min(self._free(), _wire.TASKS_PER_CLAIM)
            claiming = self._terms.claim(limit, patient=answered)
            holds, answered = await self._runner.run(claiming, self._carrier.claim), True
            for hold in holds:
                hold.limit = math.inf
                self._running[hold] = asyncio.create_task(self._attempt(hold, self._take(hold)))
            if len(holds) == limit and self._free() >= 0:
                self._carrier.open()
            else:
                self._carrier.close()
            while self._free() <= 0:
                self._slot_freed.clear()
                await self._slot_freed.wait()

    async def _attempt(self, hold: Hold, handling: Handling) -> None:
        handler = asyncio.create_task(self._handle(hold, handling))
        try:
            while not handler.done() and now() < hold.limit:
                await asyncio.wait([handler], timeout=self._terms.max_hold and 0.1)
            # A handler that outlasts `max_hold` is cancelled, and left behind if it goes on.
            outcome = None
            if not handler.cancel():
                (outcome,) = await asyncio.gather(handler, return_exceptions=True)
            carry = partial(self._carrier.ending, hold)
            ending = await self._runner.run(settle(hold, outcome), carry)
            await self._runner.run(report_loss(hold))
            self._endings[ending] += 1
        except asyncio.CancelledError:
            await _cancel([handler])
            raise
        finally:
            del self._running[hold]
            self._carrier.aboard.discard(hold)
            self._slot_freed.set()

    async def _handle(self, hold: Hold, handling: Handling) -> Any:
        if hold.over() or self._is_stopped():
            return await self._runner.run(let_go([hold]))
        hold.limit = now() + (self._terms.max_hold or math.inf)
        outcome = await handling()
        if not hold.over():
            # The time that it takes to record the outcome is not the handler's.
            hold.limit = math.inf
        return outcome


async def _cancel(jobs: list[asyncio.Task[Any]]) -> None:
    for job in jobs:
        job.cancel()
    await asyncio.wait(jobs)
