"""The seam between logic and I/O.

Every operation is a *plan*: a generator that yields the steps it needs done and is sent their
results. An exception in a step, cancellation included, is thrown into the plan. One runner carries
out steps with threads and another with asyncio, so both clients run the same logic.
"""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

import httpx

T = TypeVar("T")


@dataclass(frozen=True)
class Sleep:
    seconds: float


@dataclass(frozen=True)
class Doze:
    """Sleep, but no longer than until `Background.wake`."""

    seconds: float


Step: TypeAlias = httpx.Request | Sleep | Doze
Plan: TypeAlias = Generator[Step, Any, T]
Pages: TypeAlias = Iterator[Plan[list[T]]]
"""One plan a page. Each must have run before the next is asked for."""

# No cap on connections: renewals must never queue behind parked waits.
LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class Background(Protocol):
    def spawn(self, plan: Plan[None]) -> None:
        """Runs a plan beside the caller."""

    def wake(self) -> None:
        """Ends the current or next `Doze`."""


def now() -> float:
    """Monotonic seconds, counting time spent suspended where the system can."""
    boot_time = getattr(time, "CLOCK_BOOTTIME", None)
    return time.monotonic() if boot_time is None else time.clock_gettime(boot_time)
