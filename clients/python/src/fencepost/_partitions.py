"""Workers share numbered partitions evenly, with nothing but leases.

Each worker holds a shared grant on the group's `workers`, and a lease for each partition that it
owns. All of them work out the same shares from the same reads, so none has to lead. A wrong share
costs only time, since a partition's lease still has one holder.
"""

import asyncio
import inspect
import logging
import secrets
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from ._answers import Holders, LeaseInfo
from ._async import AsyncClient, AsyncLease
from ._errors import CompletedError, FencedError, HeldError, UnavailableError
from ._event_loop import wait_for
from ._settings import DEFAULT_TTL
from ._sync import Client, Lease
from ._termination import before_termination
from ._threaded_worker import on_thread

_MOST = 1000
_LEASES_A_REQUEST = 256
_log = logging.getLogger("fencepost")


@dataclass(frozen=True)
class _Owned:
    stop: threading.Event | asyncio.Event
    job: futures.Future[None] | asyncio.Task[None]


class _Worker:
    """What a worker decides, which is the same with threads and with asyncio."""

    def __init__(self, group: str, count: int, holder: str, ttl: float) -> None:
        if not group.endswith("/"):
            raise ValueError(f"`group` must end in a slash: pass {group + '/'!r}")
        if not (isinstance(count, int) and 1 <= count <= _MOST):
            raise ValueError(f"`count` must be a whole number from 1 to {_MOST}, not {count!r}")
        self.group = normalize("NFC", group)
        self.roll = f"{self.group}workers"
        self.names = [f"{self.group}{number}" for number in range(count)]
        self.holder = normalize("NFC", f"{holder}-{secrets.token_hex(3)}")
        self.options: dict[str, Any] = {"holder": self.holder, "ttl": ttl, "wait": 0}
        self.pause = min(ttl / 6, 5)
        self.owned: list[_Owned] = []
        self.finished = False

    def rebalance(self, roll: Holders, leases: Iterable[LeaseInfo]) -> list[list[int]]:
        """Stops the handlers beyond this worker's share, and gives each request's partitions."""
        known = {each.lease: each for each in leases}
        free, held, unfinished = [], Counter[str](), 0
        for number, name in enumerate(self.names):
            status = known[name].status if name in known else "released"
            unfinished += status != "completed"
            if status == "held":
                held[known[name].holder] += 1
            elif status != "completed":
                free.append(number)
        self.finished = unfinished == 0
        self.owned = [each for each in self.owned if not each.job.done()]

        by_age = sorted(roll.holders, key=lambda each: each.token)
        workers = list(dict.fromkeys(each.holder for each in by_age if each.lease == self.roll))
        if self.holder not in workers:
            return []
        least, spare = divmod(unfinished, len(workers))
        # The spare partitions stay with those who have them, so that the fewest move.
        workers.sort(key=lambda worker: held[worker] <= least)
        shares = [least + (rank < spare) for rank in range(len(workers))]
        wants = [max(0, shares[rank] - held[worker]) for rank, worker in enumerate(workers)]
        mine = workers.index(self.holder)
        for surplus in [each for each in self.owned if not each.stop.is_set()][shares[mine] :]:
            surplus.stop.set()
        taking = free[sum(wants[:mine]) :][: wants[mine]]
        starts = range(0, len(taking), _LEASES_A_REQUEST)
        return [taking[start : start + _LEASES_A_REQUEST] for start in starts]

    def stop_all(self) -> list[Any]:
        for each in self.owned:
            each.stop.set()
        return [each.job for each in self.owned]


def share_partitions(
    client: Client,
    group: str,
    count: int,
    handler: Callable[[int, Lease, threading.Event], object],
    *,
    ttl: float = DEFAULT_TTL,
    stop: threading.Event | None = None,
) -> None:
    """Calls `handler(number, lease, stop)` on a thread for each partition that this worker owns.

    A handler's `stop` is set when its partition must move or is lost. The call returns when its own
    `stop` is set or every partition is completed, after the handlers have returned. Ctrl-C and
    SIGTERM wait for them too.
    """
    if inspect.iscoroutinefunction(handler):
        raise TypeError("`handler` is an async function, which needs share_partitions_async.")
    worker, stop = _Worker(group, count, client.holder, ttl), stop or threading.Event()

    def take(numbers: list[int]) -> None:
        try:
            leases = client.lease_all([worker.names[each] for each in numbers], **worker.options)
        except (HeldError, CompletedError):
            for half in _halves(numbers):
                take(half)
        else:
            for number in numbers:
                own(number, leases[worker.names[number]])

    def own(number: int, lease: Lease) -> None:
        leave = threading.Event()
        lease.on_lost(lambda _: leave.set())

        def run() -> None:
            with lease, _logged(lease.name):
                handler(number, lease, leave)

        worker.owned.append(_Owned(leave, on_thread(copy_context(), run)))

    with before_termination() as is_terminated:
        member = client.lease(worker.roll, mode="shared", **worker.options)
        try:
            while not (stop.is_set() or is_terminated()):
                with _passing():
                    if not member.live:
                        member = client.lease(worker.roll, mode="shared", **worker.options)
                    roll = client.holders(worker.roll, limit=_MOST)
                    for numbers in worker.rebalance(roll, client.list_leases(worker.group)):
                        take(numbers)
                if worker.finished:
                    return
                stop.wait(worker.pause)
        finally:
            with member:
                jobs = worker.stop_all()
            futures.wait(jobs)


async def share_partitions_async(
    client: AsyncClient,
    group: str,
    count: int,
    handler: Callable[[int, AsyncLease, asyncio.Event], Awaitable[object]],
    *,
    ttl: float = DEFAULT_TTL,
    stop: asyncio.Event | None = None,
) -> None:
    """As `share_partitions`, with a task for each handler. Cancelling this call cancels them."""
    worker, stop = _Worker(group, count, client.holder, ttl), stop or asyncio.Event()

    async def take(numbers: list[int]) -> None:
        try:
            names = [worker.names[each] for each in numbers]
            leases = await client.lease_all(names, **worker.options)
        except (HeldError, CompletedError):
            for half in _halves(numbers):
                await take(half)
        else:
            for number in numbers:
                own(number, leases[worker.names[number]])

    def own(number: int, lease: AsyncLease) -> None:
        leave = asyncio.Event()
        lease.on_lost(lambda _: leave.set())

        async def run() -> None:
            async with lease:
                with _logged(lease.name):
                    await handler(number, lease, leave)

        task = asyncio.create_task(run(), name=lease.name)
        worker.owned.append(_Owned(leave, task))

    with before_termination() as is_terminated:
        member = await client.lease(worker.roll, mode="shared", **worker.options)
        try:
            while not (stop.is_set() or is_terminated()):
                with _passing():
                    if not member.live:
                        member = await client.lease(worker.roll, mode="shared", **worker.options)
                    roll = await client.holders(worker.roll, limit=_MOST)
                    leases = [each async for each in client.list_leases(worker.group)]
                    for numbers in worker.rebalance(roll, leases):
                        await take(numbers)
                if worker.finished:
                    return
                await wait_for(stop, worker.pause)
        except asyncio.CancelledError:
            for task in worker.stop_all():
                task.cancel()
            raise
        finally:
            async with member:
                tasks = worker.stop_all()
            await asyncio.gather(*tasks, return_exceptions=True)


def _halves(numbers: list[int]) -> list[list[int]]:
    """A refused request is split, so that one partition in the way does not hold up the rest."""
    middle = len(numbers) // 2
    return [numbers[:middle], numbers[middle:]] if middle else []


@contextmanager
def _logged(name: str) -> Iterator[None]:
    """A handler that fails is started again in the next round."""
    try:
        yield
    except FencedError as error:
        _log.warning("The handler of %s was fenced: %s", name, error)
    except Exception:
        _log.exception("The handler of %s failed.", name)


@contextmanager
def _passing() -> Iterator[None]:
    """A worker that has joined goes on through outages and pauses."""
    try:
        yield
    except (UnavailableError, HeldError, FencedError) as error:
        _log.warning("Partitions were not evened out this round: %s", error)
