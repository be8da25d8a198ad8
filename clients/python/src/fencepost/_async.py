"""The asyncio client. Its methods are the plans of the same names, run as tasks."""

import asyncio
from collections.abc import Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _acquire, _follow, _holding, _reads, _service
from ._errors import FencedError
from ._fork import PerProcess
from ._handles import BaseClient, BaseLease, BaseLeaseSet, Session
from ._hold import Hold
from ._plan import Plan
from ._tasks import TaskRunner, awaiting, shielded, streaming, wait_for

P = ParamSpec("P")
T = TypeVar("T")
Sessions = PerProcess[Session[TaskRunner]]


class AsyncLease(BaseLease[TaskRunner]):
    """A grant, renewed by a task on the event loop. Leaving its `async with` block releases it."""

    def __init__(self, hold: Hold, session: Sessions) -> None:
        def over() -> asyncio.Event:
            self._runner.get()
            event = asyncio.Event()
            hold.when_over(event.set)
            return event

        super().__init__(hold, session)
        self._turn = PerProcess(asyncio.Lock)
        self._over = PerProcess(over)

    write = awaiting(_holding.write)
    get = awaiting(_holding.get)
    entries = streaming(_holding.entries)
    renew = awaiting(_holding.renew)
    release = awaiting(_holding.release)
    complete = awaiting(_holding.complete)

    async def wait_lost(self, timeout: float | None = None) -> FencedError | None:
        """Waits until the lease is over or `timeout` seconds pass, and returns `lost`."""
        await wait_for(self._over.get(), timeout)
        return self.lost

    async def __aenter__(self) -> "AsyncLease":
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self._runner.exists():
            # This is a forked child, on its way out through its parent's block.
            return self.detach()
        try:
            # Writes under way finish first, unless a cancellation cuts this short.
            async with self._turn.get():
                pass
        finally:
            await shielded(self._runner.get().run(_holding.let_go([self._subject])))

    async def _run(self, plan: Plan[T]) -> T:
        # One call at a time, so that writes reach the service in the order of their numbers.
        async with self._turn.get():
            return await self._runner.get().run(plan)


class AsyncLeaseSet(BaseLeaseSet[AsyncLease]):
    """Leases acquired together, by name. Each can be written, ended and lost on its own."""

    def __init__(self, holds: list[Hold], session: Sessions) -> None:
        super().__init__([AsyncLease(hold, session) for hold in holds])
        self._session = session

    release = awaiting(_holding.release_all)

    async def __aenter__(self) -> "AsyncLeaseSet":
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._session.exists():
            await shielded(self._run(_holding.let_go(self._subject)))

    async def _run(self, plan: Plan[T]) -> T:
        return await self._session.get().runner.run(plan)


Handle = TypeVar("Handle", AsyncLease, AsyncLeaseSet)


class Acquiring(Coroutine[Any, Any, Handle]):
    """A coroutine that can also be entered with `async with`."""

    def __init__(self, acquire: Coroutine[Any, Any, Handle]) -> None:
        self._acquire: Coroutine[Any, Any, Handle] = acquire

    def __await__(self) -> Generator[Any, None, Handle]:
        return self._acquire.__await__()

    def send(self, value: Any) -> Any:
        return self._acquire.send(value)

    def throw(self, *exception: Any) -> Any:
        return self._acquire.throw(*exception)

    def close(self) -> None:
        self._acquire.close()

    async def __aenter__(self) -> Handle:
        self._handle: Handle = await self._acquire
        return self._handle

    async def __aexit__(self, *_: object) -> None:
        await self._handle.__aexit__()


def _one(holds: list[Hold], session: Sessions) -> AsyncLease:
    return AsyncLease(holds[0], session)


def _acquiring(
    plan: Callable[Concatenate[Any, P], Plan[list[Hold]]],
    handle: Callable[[list[Hold], Sessions], Handle],
) -> Callable[Concatenate["AsyncClient", P], Acquiring[Handle]]:
    @wraps(plan)
    def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> Acquiring[Handle]:
        async def acquire() -> Handle:
            holds = await self._run(plan(self._subject, *args, **kwargs))
            return handle(holds, self._session)

        return Acquiring(acquire())

    return method


class AsyncClient(BaseClient[TaskRunner]):
    """A connection to Fencepost for one event loop. Durations are in seconds."""

    _runner_type = TaskRunner

    lease = _acquiring(_acquire.lease, _one)
    lease_all = _acquiring(_acquire.lease_all, AsyncLeaseSet)
    claim = _acquiring(_acquire.claim, _one)
    attach = _acquiring(_acquire.attach, _one)

    check = awaiting(_reads.check)
    get_lease = awaiting(_reads.get_lease)
    list_leases = streaming(_reads.list_leases)
    get = awaiting(_reads.get)
    entries = streaming(_reads.entries)
    events = awaiting(_reads.events)
    cursor = awaiting(_reads.cursor)
    watch = streaming(_reads.watch)
    follow = streaming(_follow.follow)

    revoke = awaiting(_service.revoke)
    reopen = awaiting(_service.reopen)
    recover = awaiting(_service.recover)
    create_key = awaiting(_service.create_key)
    list_keys = streaming(_service.list_keys)
    delete_key = awaiting(_service.delete_key)
    whoami = awaiting(_service.whoami)
    stats = awaiting(_service.stats)
    metrics = awaiting(_service.metrics)
    health = awaiting(_service.health)
    batch = awaiting(_service.batch)

    async def close(self) -> None:
        """Releases the leases still held, and closes the connections."""
        if self._session.exists():
            await shielded(self._close(self._session.get()))

    async def _close(self, session: Session[TaskRunner]) -> None:
        try:
            await self._run(_holding.let_go(session.keeper.holds()))
        finally:
            await session.runner.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, plan: Plan[T]) -> T:
        return await self._session.get().runner.run(plan)
