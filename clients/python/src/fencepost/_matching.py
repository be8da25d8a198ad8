"""Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

# A field that every success of the operation has.
_MARKS = {
    "acquire": "secret", "claim": "secret", "renew": "secret", "write": "seq",
    "release": "released", "leave": "left", "revoke": "revoked", "reopen": "reopened",
    "check": "live", "lease": "waiters", "state": "cursor", "events": "events", "batch": "results",
    "commit": "results", "holders": "holders", "enqueue": "added", "fail": "attempt",
    "tasks": "tasks", "queues": "queues", "retry": "changed", "cancel": "changed",
    "purge": "changed", "erase": "kept", "suspend": "status", "set_queue": "paused",
    "unreserve": "unreserved",
}  # fmt: skip


def belongs(op: str, asked: Mapping[str, Any], status: int, answer: Mapping[str, Any]) -> bool:
    if status != 200:
        # Only the refusal of a presented grant is sure to name the lease that was asked for.
        grants = (asked, *asked.get("writes", ()), *asked.get("holds", ()))
        presented = [each for each in grants if each.get("token")]
        return not presented or any(_agrees(grant, answer) for grant in presented)
    if op in _MARKS and _MARKS[op] not in answer:
        return False
    results = answer.get("results", ())
    if parts := asked.get("ops") or asked.get("writes"):
        return len(parts) == len(results) and all(
            belongs(str(part.get("op", "write")), part, it.get("status", 200), it.get("body", it))
            for part, it in zip(parts, results, strict=True)
        )
    items = (answer, *answer.get("grants", ()), *answer.get("events", ()), *results)
    return all(_agrees(asked, item) for item in items)


def _agrees(asked: Mapping[str, Any], answer: Mapping[str, Any]) -> bool:
    """The service answers names in NFC, takes "42" for a number, and may name a directory above."""

    def same(ours: Any, theirs: Any) -> bool:
        if isinstance(ours, list | tuple):
            return any(same(each, theirs) for each in ours)
        if isinstance(ours, str) and isinstance(theirs, str):
            ours, theirs = normalize("NFC", ours), normalize("NFC", theirs)
            is_above = bool(asked.get("covering")) and theirs.endswith("/")
            return bool(ours.startswith(theirs) if is_above else ours == theirs)
        return not (isinstance(ours, int) and isinstance(theirs, int)) or ours == theirs

    fields = ("secret", "lease", "token", "seq", "key", "name")
    return all(same(asked.get(name, asked.get(f"{name}s")), answer.get(name)) for name in fields)
