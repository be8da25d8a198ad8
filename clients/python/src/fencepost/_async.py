"""The asyncio client. Its methods are the plans of the same names, run as tasks."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Mapping
from contextlib import AsyncExitStack
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from . import _acquire, _backup, _follow, _holding, _queues, _reads, _service, _steps, _writing
from ._answers import Committed
from ._errors import FencedError
from ._event_loop import LoopRunner, awaiting, shielded, streaming, wait_for
from ._fork import PerProcess
from ._handles import BaseClient, BaseLease, BaseLeaseSet, BaseTask, Session
from ._hold import Hold
from ._plan import Plan
from ._settings import DEFAULT_TTL
from ._termination import before_termination
from ._worker import Handling, Terms, Worked, Worker
from ._writing import Then, Write

P = ParamSpec("P")
T = TypeVar("T")
Sessions = PerProcess[Session[LoopRunner]]


class AsyncLease(BaseLease[LoopRunner]):
    """A grant, renewed in the background. Leaving its `async with` block releases it."""

    def __init__(self, hold: Hold, session: Sessions) -> None:
        def over() -> asyncio.Event:
            runner, event = self._runner.get(), asyncio.Event()
            runner.bind()
            hold.when_over(lambda: runner.soon(event.set))
            return event

        super().__init__(hold, session)
        self._turn = PerProcess(asyncio.Lock)
        self._over = PerProcess(over)

    write = awaiting(_writing.write)
    get = awaiting(_holding.get)
    entries = streaming(_holding.entries)
    sizes = streaming(_holding.sizes)
    versions = streaming(_holding.versions)
    renew = awaiting(_holding.renew)
    release = awaiting(_holding.release)
    complete = awaiting(_holding.complete)
    fail = awaiting(_holding.fail)
    suspend = awaiting(_holding.suspend)

    async def wait_lost(self, timeout: float | None = None) -> FencedError | None:
        """Waits until the lease is over or `timeout` seconds pass, and returns `lost`."""
        await wait_for(self._over.get(), timeout)
        return self.lost

    async def __aenter__(self: T) -> T:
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


class AsyncTask(AsyncLease, BaseTask[LoopRunner]):
    """The lease of a claimed task. Leaving its block unfinished hands the task back."""

    async def step(self, name: str, fn: Callable[[], Awaitable[T] | T]) -> T:
        """Awaits `fn` and stores its result as JSON, or gives what an earlier attempt stored.

        A step that is cut off before its result is stored runs again.
        """
        with _steps.once(self._subject, name):
            if done := await self._run(_steps.recall(self._subject, name)):
                return cast(T, done.value)
            started = fn()
            result = await started if inspect.isawaitable(started) else started
            return cast(T, await self._run(_steps.record(self._subject, name, result)))


class _WorkersTask(AsyncTask):
    """The worker ends it. If a block released it, the attempt would be repeated for ever."""

    async def __aexit__(self, *_: object) -> None:
        pass


Member = TypeVar("Member", bound=AsyncLease)


class _Set(BaseLeaseSet[Member]):
    _member: type[Member]

    def __init__(self, holds: list[Hold], session: Sessions) -> None:
        super().__init__([self._member(hold, session) for hold in holds])
        self._session = session

    release = awaiting(_holding.release_all)

    async def write(
        self,
        values: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        delete: Mapping[str, Iterable[str]] | None = None,
        keep: int | None = None,
        then: Then | None = None,
        holds: Iterable[AsyncLease] = (),
    ) -> Committed:
        """Writes under several of the leases, by name, all or none, while the others are live."""
        return await _commit(
            self._session, *_writing.of_set(self, values, delete, keep, then, holds)
        )

    async def __aenter__(self: T) -> T:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._session.exists():
            await shielded(self._run(_holding.let_go(self._subject)))

    async def _run(self, plan: Plan[T]) -> T:
        return await self._session.get().runner.run(plan)


class AsyncLeaseSet(_Set[AsyncLease]):
    """Leases acquired together, by name. Each can be written, ended and lost on its own."""

    _member = AsyncLease


class AsyncTaskSet(_Set[AsyncTask]):
    """Tasks claimed together, by their leases' names, in the order of the queue."""

    _member = AsyncTask


async def _commit(
    sessions: Sessions, writes: list[Write], holds: Iterable[BaseLease[Any]]
) -> Committed:
    session = sessions.get()
    async with AsyncExitStack() as turns:
        for turn in _writing.turns(writes):
            await turns.enter_async_context(turn)
        return await session.runner.run(_writing.commit(session.settings, writes, holds))


Handle = TypeVar("Handle", bound=AsyncLease | _Set[Any])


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


def _one_task(holds: list[Hold], session: Sessions) -> AsyncTask:
    return AsyncTask(holds[0], session)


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


class AsyncClient(BaseClient[LoopRunner]):
    """A connection to Fencepost for one event loop. Durations are in seconds."""

    _runner_type = LoopRunner

    lease = _acquiring(_acquire.lease, _one)
    lease_all = _acquiring(_acquire.lease_all, AsyncLeaseSet)
    claim = _acquiring(_acquire.claim, _one)
    claim_task = _acquiring(_acquire.claim_task, _one_task)
    claim_tasks = _acquiring(_acquire.claim_tasks, AsyncTaskSet)
    attach = _acquiring(_acquire.attach, _one)

    check = awaiting(_reads.check)
    holders = awaiting(_reads.holders)
    get_lease = awaiting(_reads.get_lease)
    list_leases = streaming(_reads.list_leases)
    get = awaiting(_reads.get)
    entries = streaming(_reads.entries)
    sizes = streaming(_reads.sizes)
    versions = streaming(_reads.versions)
    events = awaiting(_reads.events)
    cursor = awaiting(_reads.cursor)
    watch = streaming(_reads.watch)
    follow = streaming(_follow.follow)

    enqueue = awaiting(_queues.enqueue)
    list_tasks = streaming(_queues.list_tasks)
    results = streaming(_queues.results)
    get_task = awaiting(_queues.get_task)
    list_queues = streaming(_queues.list_queues)
    wait_result = awaiting(_queues.wait_result)
    set_queue = awaiting(_queues.set_queue)
    retry_tasks = awaiting(_queues.retry_tasks)
    cancel_tasks = awaiting(_queues.cancel_tasks)
    purge_tasks = awaiting(_queues.purge_tasks)

    revoke = awaiting(_service.revoke)
    unreserve = awaiting(_service.unreserve)
    reopen = awaiting(_service.reopen)
    erase = awaiting(_service.erase)
    recover = awaiting(_service.recover)
    backup_page = awaiting(_backup.backup_page)
    close_prefix = awaiting(_backup.close_prefix)
    start_restore = awaiting(_backup.start_restore)
    restore_part = awaiting(_backup.restore_part)
    create_key = awaiting(_service.create_key)
    list_keys = streaming(_service.list_keys)
    delete_key = awaiting(_service.delete_key)
    whoami = awaiting(_service.whoami)
    stats = awaiting(_service.stats)
    metrics = awaiting(_service.metrics)
    health = awaiting(_service.health)
    batch = awaiting(_service.batch)

    async def commit(
        self, writes: Iterable[Write], *, holds: Iterable[AsyncLease] = ()
    ) -> Committed:
        """Applies all of `writes` or none, and only while every lease of `holds` is live too."""
        return await _commit(self._session, list(writes), holds)

    async def work(
        self,
        queue: str,
        handler: Callable[[AsyncTask], Any],
        *,
        concurrency: int = 1,
        until_drained: bool = False,
        holder: str | None = None,
        ttl: float = DEFAULT_TTL,
        max_hold: float | None = None,
        stop: asyncio.Event | None = None,
    ) -> Worked:
        """Awaits `handler` for each task, `concurrency` at a time, and stores what it returns.

        An exception fails the attempt. `stop` and SIGTERM let the running handlers finish first.
        Cancelling this call cancels them, and hands their tasks back.
        """

        def take(hold: Hold) -> Handling:
            return partial(handle, _WorkersTask(hold, self._session))

        async def handle(task: AsyncTask) -> Any:
            try:
                outcome = handler(task)
                outcome = await outcome if inspect.isawaitable(outcome) else outcome
            except (Exception, asyncio.CancelledError, SystemExit) as error:
                outcome = error
            # Writes under way finish first.
            async with task._turn.get():
                return outcome

        def is_stopped() -> bool:
            return is_terminated() or bool(stop and stop.is_set())

        terms = Terms(self._subject, queue, concurrency, until_drained, holder, ttl, max_hold)
        with before_termination() as is_terminated:
            return await Worker(terms, self._session.get().runner, take, is_stopped).run()

    async def close(self) -> None:
        """Releases the leases still held, and closes the connections."""
        if self._session.exists():
            await shielded(self._close(self._session.get()))

    async def _close(self, session: Session[LoopRunner]) -> None:
        try:
            await self._run(_holding.let_go(session.keeper.holds()))
        finally:
            session.threads.close()
            await session.runner.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, plan: Plan[T]) -> T:
        return await self._session.get().runner.run(plan)
