"""How long the service may be asked to hold a call, given what a gateway has let through."""

from ._plan import now

_LONGEST = 60.0
_SHORTEST = 0.5
# A limit is kept for this many calls' time. One dropped connection then does not cost all day.
_CALLS_REMEMBERED = 100


class Gateway:
    def __init__(self) -> None:
        self._limit = _LONGEST
        self._limit_ends = 0.0

    def longest_wait(self) -> float:
        return self._limit if now() < self._limit_ends else _LONGEST

    def cut_after(self, seconds: float) -> None:
        """Notes that a held call was ended after `seconds`, and not by the service."""
        self._limit = max(min(seconds, self.longest_wait()) * 2 / 3, _SHORTEST)
        self._limit_ends = now() + self._limit * _CALLS_REMEMBERED
