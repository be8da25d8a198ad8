"""Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from ._wire import MARKS

_ECHOED = ("secret", "lease", "token", "seq", "key", "name")


def belongs(op: str, asked: Mapping[str, Any], status: int, answer: Mapping[str, Any]) -> bool:
    """`op` is a key of MARKS."""
    if status != 200:
        # Only the refusal of a presented grant is sure to name the lease that was asked for.
        grants = (asked, *asked.get("writes", ()), *asked.get("holds", ()))
        presented = [each for each in grants if each.get("token")]
        return not presented or any(belongs("", grant, 200, answer) for grant in presented)
    if op in MARKS and MARKS[op] not in answer:
        return False
    results = answer.get("results") or answer.get("grants") or answer.get("events", ())
    if parts := asked.get("ops") or asked.get("writes"):
        return len(parts) == len(results) and all(
            belongs(str(part.get("op", "write")), part, it.get("status", 200), it.get("body", it))
            for part, it in zip(parts, results, strict=True)
        )
    return all(
        _same(asked.get(name, asked.get(f"{name}s")), it.get(name), asked.get("covering"))
        for it in (answer, *results)
        for name in _ECHOED
    )


def _same(ours: Any, theirs: Any, covering: object) -> bool:
    """The service answers names in NFC, takes "42" for a number, and may name a directory above."""
    if isinstance(ours, list | tuple):
        return any(_same(each, theirs, covering) for each in ours)
    if isinstance(ours, str) and isinstance(theirs, str):
        name = normalize("NFC", ours)
        return name.startswith(theirs) if covering and theirs.endswith("/") else name == theirs
    return not (isinstance(ours, int) and isinstance(theirs, int)) or ours == theirs
