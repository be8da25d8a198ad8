"""The blocking client. Its methods are the plans of the same names, run with threads."""

import inspect
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from . import _acquire, _backup, _follow, _holding, _queues, _reads, _service, _steps, _writing
from ._answers import Committed
from ._errors import FencedError
from ._fork import PerProcess
from ._handles import BaseClient, BaseLease, BaseLeaseSet, BaseTask, Session
from ._hold import Hold
from ._plan import Plan
from ._settings import DEFAULT_TTL
from ._threaded_worker import work_on_threads
from ._threads import ThreadRunner, blocking, paging
from ._worker import Terms, Worked
from ._writing import Then, Write

P = ParamSpec("P")
T = TypeVar("T")
Sessions = PerProcess[Session[ThreadRunner]]


class Lease(BaseLease[ThreadRunner]):
    """A grant, renewed in the background. Leaving its `with` block releases it."""

    def __init__(self, hold: Hold, session: Sessions) -> None:
        def over() -> threading.Event:
            self._runner.get()
            event = threading.Event()
            hold.when_over(event.set)
            return event

        super().__init__(hold, session)
        self._turn = PerProcess(threading.RLock)
        self._over = PerProcess(over)

    write = blocking(_writing.write)
    get = blocking(_holding.get)
    entries = paging(_holding.entries)
    sizes = paging(_holding.sizes)
    versions = paging(_holding.versions)
    renew = blocking(_holding.renew)
    release = blocking(_holding.release)
    complete = blocking(_holding.complete)
    fail = blocking(_holding.fail)
    suspend = blocking(_holding.suspend)

    def wait_lost(self, timeout: float | None = None) -> FencedError | None:
        """Blocks until the lease is over or `timeout` seconds pass, and returns `lost`."""
        self._over.get().wait(timeout)
        return self.lost

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: object) -> None:
        if self._runner.exists():
            self._run(_holding.let_go([self._subject]))
        else:
            self.detach()

    def _run(self, plan: Plan[T]) -> T:
        # One call at a time, so that writes reach the service in the order of their numbers.
        with self._turn.get():
            return self._runner.get().run(plan)


class Task(Lease, BaseTask[ThreadRunner]):
    """The lease of a claimed task. Leaving its block unfinished hands the task back."""

    def step(self, name: str, fn: Callable[[], T]) -> T:
        """Calls `fn` and stores its result as JSON, or gives what an earlier attempt stored.

        A step that is cut off before its result is stored runs again.
        """
        with _steps.once(self._subject, name):
            if done := self._run(_steps.recall(self._subject, name)):
                return cast(T, done.value)
            return cast(T, self._run(_steps.record(self._subject, name, fn())))


class _WorkersTask(Task):
    """The worker ends it. If a block released it, the attempt would be repeated for ever."""

    def __exit__(self, *_: object) -> None:
        pass


Member = TypeVar("Member", bound=Lease)


class _Set(BaseLeaseSet[Member]):
    _member: type[Member]

    def __init__(self, holds: list[Hold], session: Sessions) -> None:
        super().__init__([self._member(hold, session) for hold in holds])
        self._session = session

    release = blocking(_holding.release_all)

    def write(
        self,
        values: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        delete: Mapping[str, Iterable[str]] | None = None,
        keep: int | None = None,
        then: Then | None = None,
        holds: Iterable[Lease] = (),
    ) -> Committed:
        """Writes under several of the leases, by name, all or none, while the others are live."""
        return _commit(self._session, *_writing.of_set(self, values, delete, keep, then, holds))

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: object) -> None:
        self._run(_holding.let_go(self._subject))

    def _run(self, plan: Plan[T]) -> T:
        return self._session.get().runner.run(plan)


class LeaseSet(_Set[Lease]):
    """Leases acquired together, by name. Each can be written, ended and lost on its own."""

    _member = Lease


class TaskSet(_Set[Task]):
    """Tasks claimed together, by their leases' names, in the order of the queue."""

    _member = Task


def _commit(sessions: Sessions, writes: list[Write], holds: Iterable[BaseLease[Any]]) -> Committed:
    session = sessions.get()
    with ExitStack() as turns:
        for turn in _writing.turns(writes):
            turns.enter_context(turn)
        return session.runner.run(_writing.commit(session.settings, writes, holds))


def _one(holds: list[Hold], session: Sessions) -> Lease:
    return Lease(holds[0], session)


def _one_task(holds: list[Hold], session: Sessions) -> Task:
    return Task(holds[0], session)


def _acquiring(
    plan: Callable[Concatenate[Any, P], Plan[list[Hold]]],
    handle: Callable[[list[Hold], Sessions], T],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(plan)
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        holds = self._run(plan(self._subject, *args, **kwargs))
        return handle(holds, self._session)

    return method


class Client(BaseClient[ThreadRunner]):
    """A connection to Fencepost, safe across threads and forks. Durations are in seconds."""

    _runner_type = ThreadRunner

    lease = _acquiring(_acquire.lease, _one)
    lease_all = _acquiring(_acquire.lease_all, LeaseSet)
    claim = _acquiring(_acquire.claim, _one)
    claim_task = _acquiring(_acquire.claim_task, _one_task)
    claim_tasks = _acquiring(_acquire.claim_tasks, TaskSet)
    attach = _acquiring(_acquire.attach, _one)

    check = blocking(_reads.check)
    holders = blocking(_reads.holders)
    get_lease = blocking(_reads.get_lease)
    list_leases = paging(_reads.list_leases)
    get = blocking(_reads.get)
    entries = paging(_reads.entries)
    sizes = paging(_reads.sizes)
    versions = paging(_reads.versions)
    events = blocking(_reads.events)
    cursor = blocking(_reads.cursor)
    watch = paging(_reads.watch)
    follow = paging(_follow.follow)

    enqueue = blocking(_queues.enqueue)
    list_tasks = paging(_queues.list_tasks)
    results = paging(_queues.results)
    get_task = blocking(_queues.get_task)
    list_queues = paging(_queues.list_queues)
    wait_result = blocking(_queues.wait_result)
    set_queue = blocking(_queues.set_queue)
    retry_tasks = blocking(_queues.retry_tasks)
    cancel_tasks = blocking(_queues.cancel_tasks)
    purge_tasks = blocking(_queues.purge_tasks)

    revoke = blocking(_service.revoke)
    unreserve = blocking(_service.unreserve)
    reopen = blocking(_service.reopen)
    erase = blocking(_service.erase)
    recover = blocking(_service.recover)
    backup_page = blocking(_backup.backup_page)
    close_prefix = blocking(_backup.close_prefix)
    start_restore = blocking(_backup.start_restore)
    restore_part = blocking(_backup.restore_part)
    create_key = blocking(_service.create_key)
    list_keys = paging(_service.list_keys)
    delete_key = blocking(_service.delete_key)
    whoami = blocking(_service.whoami)
    stats = blocking(_service.stats)
    metrics = blocking(_service.metrics)
    health = blocking(_service.health)
    batch = blocking(_service.batch)

    def commit(self, writes: Iterable[Write], *, holds: Iterable[Lease] = ()) -> Committed:
        """Applies all of `writes` or none, and only while every lease of `holds` is live too."""
        return _commit(self._session, list(writes), holds)

    def work(
        self,
        queue: str,
        handler: Callable[[Task], Any],
        *,
        concurrency: int = 1,
        until_drained: bool = False,
        holder: str | None = None,
        ttl: float = DEFAULT_TTL,
        max_hold: float | None = None,
        stop: threading.Event | None = None,
    ) -> Worked:
        """Calls `handler` for each task, on `concurrency` threads, and stores what it returns.

        An exception fails the attempt. `stop`, Ctrl-C and SIGTERM let the running handlers finish.
        """
        if inspect.iscoroutinefunction(handler):
            raise TypeError("`handler` is an async function, which needs an AsyncClient.")

        def take(hold: Hold) -> Callable[[], Any]:
            return partial(handle, _WorkersTask(hold, self._session))

        def handle(task: Task) -> Any:
            try:
                outcome = handler(task)
            except BaseException as error:
                outcome = error
            # Writes under way finish first.
            with task._turn.get():
                return outcome

        def is_stopped() -> bool:
            return self._session.get().runner.http.is_closed or bool(stop and stop.is_set())

        terms = Terms(self._subject, queue, concurrency, until_drained, holder, ttl, max_hold)
        return work_on_threads(terms, take, is_stopped)

    def close(self) -> None:
        """Releases the leases still held, and closes the connections."""
        session = self._session.get()
        try:
            self._run(_holding.let_go(session.keeper.holds()))
        finally:
            session.runner.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, plan: Plan[T]) -> T:
        return self._session.get().runner.run(plan)
