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
    """Sleep, but no longer than until `ThreadRunner.wake`."""

    seconds: float


Step: TypeAlias = httpx.Request | Sleep | Doze
Plan: TypeAlias = Generator[Step, Any, T]
Pages: TypeAlias = Iterator[Plan[list[T]]]
"""One plan a page. Each must have run before the next is asked for."""


class Background(Protocol):
    def spawn(self, plan: Plan[None]) -> None:
        """Runs a plan beside the caller. Any thread may ask."""


# Linux counts sleep on the first of these clocks, and macOS, which lacks it, on the second.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", None))


def now() -> float:
    """Monotonic seconds, which go on while the machine sleeps."""
    return time.monotonic() if _CLOCK is None else time.clock_gettime(_CLOCK)
