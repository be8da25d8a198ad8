"""A queue's worker: it claims a task for each free slot, and records how each one went.

The blocking client claims on an event loop too, because only there can a wait be cut short.
"""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from traceback import format_exception_only
from typing import Any

from . import _acquire
from ._errors import CompletedError, FencepostError, RefusedError
from ._event_loop import LoopRunner, shielded
from ._hold import Hold
from ._holding import complete, fail
from ._plan import Plan
from ._queues import RESULT
from ._settings import Settings
from ._writing import write

_TASKS_A_CLAIM = 100
_log = logging.getLogger("fencepost")


@dataclass(frozen=True)
class Worked:
    """How many of a worker's attempts ended each way."""

    completed: int
    failed: int
    lost: int


@dataclass(frozen=True)
class Worker:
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

    async def run(
        self,
        runner: LoopRunner,
        attempt: Callable[[Hold], Awaitable[str]],
        is_stopped: Callable[[], bool],
    ) -> Worked:
        """`attempt` sees one task through, and gives how its grant ended."""
        endings: Counter[str] = Counter()
        running: set[asyncio.Task[None]] = set()

        async def count(hold: Hold) -> None:
            ending = await attempt(hold)
            endings[ending] += 1

        async def feed() -> None:
            answered = False
            while not is_stopped():
                if free := self.concurrency - len(running):
                    for hold in await runner.run(self._claim(free, patient=answered)):
                        running.add(job := asyncio.create_task(count(hold)))
                        job.add_done_callback(running.discard)
                    answered = True
                else:
                    await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)

        feeding = asyncio.create_task(feed())
        try:
            while not (feeding.done() or is_stopped()):
                await asyncio.wait([feeding], timeout=0.1)
            feeding.cancel()
            await asyncio.wait([feeding])
            await asyncio.gather(*running)
        finally:
            await shielded(_cancel([feeding, *running]))
        with suppress(asyncio.CancelledError, CompletedError):
            feeding.result()
        return Worked(endings["completed"], endings["failed"], endings["lost"])

    def _claim(self, free: int, *, patient: bool) -> Plan[list[Hold]]:
        limit = min(free, _TASKS_A_CLAIM)
        fields = {"queue": self.queue, "limit": limit, "until_drained": self.until_drained}
        terms = (self.holder, self.ttl, None, self.max_hold, None)
        return _acquire.acquire(self.settings, "/v1/claim", fields, *terms, patient=patient)


def on_threads(
    worker: Worker, attempt: Callable[[Hold], str], is_stopped: Callable[[], bool]
) -> Worked:
    """Runs a worker whose attempts block. If this is interrupted, they finish first."""
    pool = futures.ThreadPoolExecutor(worker.concurrency + 1, "fencepost")
    interrupted = threading.Event()

    async def run() -> Worked:
        runner = LoopRunner(worker.settings)
        try:
            return await worker.run(
                runner,
                lambda hold: asyncio.wrap_future(pool.submit(attempt, hold)),
                lambda: interrupted.is_set() or is_stopped(),
            )
        finally:
            await runner.close()

    working = pool.submit(asyncio.run, run())
    try:
        return working.result()
    finally:
        interrupted.set()
        futures.wait([working])
        pool.shutdown()


def settle(hold: Hold, outcome: Any) -> Plan[str]:
    """Records what a handler returned or raised, unless it has ended the task itself."""
    try:
        if not isinstance(outcome, BaseException) and not hold.over():
            outcome = yield from _store(hold, outcome)
        if isinstance(outcome, BaseException) and not hold.lost():
            _log.error("The task %r failed.", hold.name, exc_info=outcome)
            if not hold.over():
                yield from fail(hold, "".join(format_exception_only(outcome)).strip())
        hold.ensure_live()
    except FencepostError as error:
        if ending := hold.ended_as():
            return ending
        _log.warning("The task %r was lost: %s", hold.name, error)
    # A release would use no attempt, so a task that is lost each time would come back for ever.
    hold.detach()
    return "lost"


def _store(hold: Hold, result: Any) -> Plan[Exception | None]:
    """Completes the task, or gives the reason why this result cannot be stored."""
    try:
        if result is None:
            yield from complete(hold)
        else:
            yield from write(hold, {RESULT: result}, then="complete")
    except (RefusedError, TypeError, ValueError, RecursionError) as error:
        return error
    return None


async def _cancel(jobs: list[asyncio.Task[None]]) -> None:
    for job in jobs:
        job.cancel()
    await asyncio.wait(jobs)
