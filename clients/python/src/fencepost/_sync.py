"""The blocking client. Its methods are the plans of the same names, run with threads."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _acquire, _follow, _holding, _reads, _service
from ._errors import FencedError
from ._fork import PerProcess
from ._handles import BaseClient, BaseLease, BaseLeaseSet, Session
from ._hold import Hold
from ._plan import Plan
from ._threads import ThreadRunner, blocking, paging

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

    write = blocking(_holding.write)
    get = blocking(_holding.get)
    entries = paging(_holding.entries)
    renew = blocking(_holding.renew)
    release = blocking(_holding.release)
    complete = blocking(_holding.complete)

    def wait_lost(self, timeout: float | None = None) -> FencedError | None:
        """Blocks until the lease is over or `timeout` seconds pass, and returns `lost`."""
        self._over.get().wait(timeout)
        return self.lost

    def __enter__(self) -> "Lease":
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


class LeaseSet(BaseLeaseSet[Lease]):
    """Leases acquired together, by name. Each can be written, ended and lost on its own."""

    def __init__(self, holds: list[Hold], session: Sessions) -> None:
        super().__init__([Lease(hold, session) for hold in holds])
        self._session = session

    release = blocking(_holding.release_all)

    def __enter__(self) -> "LeaseSet":
        return self

    def __exit__(self, *_: object) -> None:
        self._run(_holding.let_go(self._subject))

    def _run(self, plan: Plan[T]) -> T:
        return self._session.get().runner.run(plan)


def _one(holds: list[Hold], session: Sessions) -> Lease:
    return Lease(holds[0], session)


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
    attach = _acquiring(_acquire.attach, _one)

    check = blocking(_reads.check)
    get_lease = blocking(_reads.get_lease)
    list_leases = paging(_reads.list_leases)
    get = blocking(_reads.get)
    entries = paging(_reads.entries)
    events = blocking(_reads.events)
    cursor = blocking(_reads.cursor)
    watch = paging(_reads.watch)
    follow = paging(_follow.follow)

    revoke = blocking(_service.revoke)
    reopen = blocking(_service.reopen)
    recover = blocking(_service.recover)
    create_key = blocking(_service.create_key)
    list_keys = paging(_service.list_keys)
    delete_key = blocking(_service.delete_key)
    whoami = blocking(_service.whoami)
    stats = blocking(_service.stats)
    metrics = blocking(_service.metrics)
    health = blocking(_service.health)
    batch = blocking(_service.batch)

    def close(self) -> None:
        """Releases the leases still held, and closes the connections."""
        session = self._session.get()
        try:
            self._run(_holding.let_go(session.keeper.holds()))
        finally:
            session.runner.wake()
            session.runner.http.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, plan: Plan[T]) -> T:
        return self._session.get().runner.run(plan)
