"""What a forked child must not share with its parent: sockets, locks, threads and tasks."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_fork)


def this_process() -> tuple[int, int]:
    """The id shows a fork made outside Python. The count shows one that reuses an ancestor's id."""
    return os.getpid(), _forks


class PerProcess(Generic[T]):
    """A value that each process makes for itself, on first use.

    It takes no lock, which a fork could leave locked. The parent's value is kept and never touched.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: dict[tuple[int, int], T] = {}

    def exists(self) -> bool:
        return this_process() in self._made

    def get(self) -> T:
        if not self.exists():
            self._made.setdefault(this_process(), self._make())
        return self._made[this_process()]
