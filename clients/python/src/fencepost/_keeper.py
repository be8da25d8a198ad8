"""Background renewal. One loop a client watches the deadlines and never waits on the network."""

import random
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import httpx

from . import _wire
from ._call import PassingError, attempt, request
from ._errors import FencedError, FencepostError, refusal
from ._hold import Hold
from ._plan import Doze, Plan, now
from ._settings import Settings
from ._threads import ThreadRunner

# Shares of the TTL that are left when a lease must be renewed, and when it may go along.
_DUE = 2 / 3
_NEARLY_DUE = 5 / 6
# The share of the time to the deadline by which Retry-After can put off a renewal.
_LONGEST_PAUSE = 2 / 5


class Keeper:
    def __init__(self, settings: Settings, background: ThreadRunner) -> None:
        self.settings = settings
        self.background = background
        self._holds: set[Hold] = set()
        self._running = False
        self._lock = threading.Lock()

    def keep(self, hold: Hold) -> None:
        with self._lock:
            self._holds.add(hold)
            if not self._running:
                self.background.spawn(self._watch())
                self._running = True
        self.background.wake()

    def holds(self) -> list[Hold]:
        with self._lock:
            return list(self._holds)

    def _watch(self) -> Plan[None]:
        while True:
            with self._lock:
                holds = [hold for hold in self._holds if not hold.over()]
                self._holds = set(holds)
                self._running = bool(holds)
                if not holds:
                    return
            if any(_renewal_time(hold, _DUE) <= now() for hold in holds):
                self._start([hold for hold in holds if _renewal_time(hold, _NEARLY_DUE) <= now()])
            soonest = min(min(hold.ends, _renewal_time(hold, _DUE)) for hold in holds)
            # Timers stand still while the machine is suspended, so look at the clock every second.
            yield Doze(max(0, min(soonest - now(), 1)))

    def _start(self, holds: Sequence[Hold]) -> None:
        """A slow attempt is left running, and another starts beside it if it stays unanswered."""
        started, jitter = now(), random.uniform(0.75, 1)
        for hold in holds:
            hold.renew_not_before = started + min(hold.ttl / 6, 2) * jitter
        for group in in_batches(holds):
            self.background.spawn(self._renew(group))

    def _renew(self, holds: Sequence[Hold]) -> Plan[None]:
        try:
            answer = yield from attempt(self.settings, for_each(self.settings, _wire.Renew, holds))
        except FencepostError as error:
            for hold in holds:
                _failed(hold, error)
            return
        results: Any = answer.body.get("results") or [{"status": 200, "body": answer.body}]
        for hold, result in zip(holds, results, strict=True):
            if result["status"] == 200:
                hold.confirm(answer.sent, result["body"]["remaining_ms"])
            else:
                _failed(hold, refusal(result["status"], result["body"], "renew"))


def in_batches(holds: Sequence[Hold]) -> Iterator[Sequence[Hold]]:
    size = _wire.OPS_PER_BATCH
    return (holds[start : start + size] for start in range(0, len(holds), size))


def for_each(
    settings: Settings, kind: type[_wire.Renew | _wire.Release], holds: Sequence[Hold]
) -> httpx.Request:
    """One request that presents each grant on its own, so one refusal spares the rest."""
    if len(holds) == 1:
        return request(settings, kind(**holds[0].credentials()))
    ops = [{"op": kind.__name__.lower(), **hold.credentials()} for hold in holds]
    return request(settings, _wire.Batch(ops=ops))


def _renewal_time(hold: Hold, share_left: float) -> float:
    return max(hold.deadline - hold.ttl * share_left, hold.renew_not_before)


def _failed(hold: Hold, error: FencepostError) -> None:
    hold.renewal_failure = f" The last one failed with {error.code}: {error.detail}"
    if isinstance(error, FencedError):
        hold.renewal_refused(error)
    elif isinstance(error, PassingError):
        pause = min(error.retry_after, (hold.deadline - now()) * _LONGEST_PAUSE)
        hold.renew_not_before = max(hold.renew_not_before, now() + pause)
