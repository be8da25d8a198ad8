"""What this process knows of one grant: its deadline, its next `seq`, and how it ended."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, TypedDict

from ._answers import Previous
from ._building import build
from ._errors import FencedError
from ._fork import PerProcess, this_process
from ._plan import now
from ._settings import Settings


def deadline_of(sent: float, remaining_ms: int) -> float:
    """The service measured `remaining_ms` after `sent`. The margin is for drift and late timers."""
    return sent + remaining_ms / 1000 * 0.99 - 0.025


class Credentials(TypedDict):
    lease: str
    token: int
    secret: str


class Hold:
    """Safe to share between threads. Once over, it stays over."""

    def __init__(
        self, settings: Settings, grant: Mapping[str, Any], deadline: float, *, owned: bool
    ) -> None:
        self.settings = settings
        self.grant = grant
        self.name: str = grant["lease"]
        self.token: int = grant["token"]
        self.secret: str = grant["secret"]
        self.holder: str = grant["holder"]
        self.ttl: float = grant["ttl_ms"] / 1000
        self.previous = build(Previous, grant["previous"]) if grant.get("previous") else None
        self.owner = this_process() if owned else None
        """The process that releases the grant on leaving the scope, if any does."""
        self.deadline = deadline
        self.limit = math.inf
        """When `max_hold` passes."""
        self.next_seq = 1
        self.steps: dict[str, object] = {}
        """The steps of a task that are under way or done in this attempt."""
        self.renew_not_before = 0.0
        self.renewal_failure = ""
        self._endings = 0
        self._over: FencedError | None = None
        self._lost = False
        self._listeners: PerProcess[list[Callable[[], object]]] = PerProcess(list)
        self._lock = PerProcess(threading.RLock)

    @property
    def owned(self) -> bool:
        return self.owner == this_process()

    @property
    def ends(self) -> float:
        """When the grant is lost, unless a renewal is answered first."""
        return min(self.deadline, self.limit)

    def credentials(self) -> Credentials:
        return {"lease": self.name, "token": self.token, "secret": self.secret}

    def over(self) -> FencedError | None:
        """Why the grant can no longer be used. Reads the clock, so it never lags a timer."""
        with self._lock.get():
            if not self._over and now() >= self.ends:
                self.lose(self._out_of_time())
            return self._over

    def _out_of_time(self) -> FencedError:
        if self.limit < self.deadline:
            return FencedError("max_hold", f"{self.name!r} has been held for all of `max_hold`.")
        detail = f"No renewal of {self.name!r} was confirmed by its deadline."
        return FencedError("deadline_passed", detail + self.renewal_failure)

    def lost(self) -> FencedError | None:
        """As `over`, but None if the holder itself ended the grant."""
        with self._lock.get():
            return self.over() and (self._over if self._lost else None)

    def ended_as(self) -> str | None:
        """How the holder itself ended the grant, if it did."""
        with self._lock.get():
            over = self.over()
            return over.code.removeprefix("lease_") if over and not self._lost else None

    def ensure_live(self) -> None:
        if over := self.over():
            raise copy(over)

    def confirm(self, sent: float, remaining_ms: int) -> None:
        with self._lock.get():
            if not self.over():
                self.deadline = max(self.deadline, deadline_of(sent, remaining_ms))
                self.renewal_failure = ""

    def renewal_refused(self, error: FencedError) -> None:
        """While the holder is ending the grant, the refusal may be of its own making."""
        with self._lock.get():
            if not self._endings:
                self.lose(error)

    @contextmanager
    def ending(self) -> Iterator[None]:
        with self._lock.get():
            self._endings += 1
        try:
            yield
        finally:
            with self._lock.get():
                self._endings -= 1

    def lose(self, error: FencedError) -> None:
        self._end(FencedError(error.code, error.detail, error.status, error.problem), lost=True)

    def finish(self, how: str) -> None:
        """The holder itself has ended the grant: `how` is a word such as "released"."""
        self._end(FencedError(f"lease_{how}", f"You have {how} {self.name!r}."), lost=False)

    def detach(self) -> None:
        self.owner = None
        self.finish("detached")

    def when_over(self, listener: Callable[[], object]) -> None:
        """Calls `listener` once, under the lock: it must neither block nor raise."""
        with self._lock.get():
            if self.over():
                listener()
            else:
                self._listeners.get().append(listener)

    def _end(self, error: FencedError, *, lost: bool) -> None:
        with self._lock.get():
            if not self._over:
                self._over, self._lost = error, lost
                listeners = self._listeners.get()
                while listeners:
                    listeners.pop(0)()
