"""Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from unicodedata import normalize

# A field that every success of the operation has.
_MARKS = {
    "acquire": "secret",
    "claim": "secret",
    "renew": "secret",
    "write": "seq",
    "release": "released",
    "leave": "left",
    "revoke": "revoked",
    "reopen": "reopened",
    "check": "live",
    "lease": "waiters",
    "state": "cursor",
    "events": "events",
    "batch": "results",
    "commit": "results",
    "holders": "holders",
    "enqueue": "added",
    "fail": "attempt",
    "tasks": "tasks",
    "queues": "queues",
    "retry": "changed",
    "cancel": "changed",
    "purge": "changed",
}
# Fields that must be the same wherever both the request and its answer have them.
_ECHOED = ("secret", "lease", "token", "seq", "key", "name")
# Lists in an answer whose items each name a lease.
_LISTS = ("grants", "results", "events")


def belongs(op: str, asked: Mapping[str, Any], status: int, answer: Mapping[str, Any]) -> bool:
    if status != 200 and op == "commit" and "lease" in answer:
        return any(_agrees(grant, answer) for grant in (*asked["writes"], *asked["holds"]))
    if status != 200:
        # Only the refusal of a presented grant is sure to name the lease that was asked for.
        return asked.get("token") is None or _agrees(asked, answer)
    if op in _MARKS and _MARKS[op] not in answer:
        return False
    if op == "batch":
        ops, results = asked["ops"], answer["results"]
        return len(ops) == len(results) and all(
            belongs(str(each.get("op")), each, result.get("status"), result.get("body", {}))
            for each, result in zip(ops, results, strict=True)
        )
    if op == "commit":
        writes, results = asked["writes"], answer["results"]
        return len(writes) == len(results) and all(
            belongs("write", each, 200, result)
            for each, result in zip(writes, results, strict=True)
        )
    items = [item for name in _LISTS for item in answer.get(name, ())]
    return all(_agrees(asked, part) for part in (answer, *items))


def _agrees(asked: Mapping[str, Any], answer: Mapping[str, Any]) -> bool:
    names, lease = asked.get("leases"), answer.get("lease")
    if isinstance(names, list) and lease and not any(_same(name, lease) for name in names):
        return False
    if asked.get("covering") and _is_above(lease, asked.get("lease")):
        asked = {**asked, "lease": lease}
    return all(_same(asked.get(field), answer.get(field)) for field in _ECHOED)


def _is_above(directory: object, name: object) -> bool:
    is_directory = isinstance(directory, str) and directory.endswith("/")
    return is_directory and normalize("NFC", str(name)).startswith(str(directory))


def _same(asked: object, answered: object) -> bool:
    """The service answers names in NFC, and takes a number as "42" or 42.0 too."""
    if isinstance(asked, str) and isinstance(answered, str):
        return normalize("NFC", asked) == normalize("NFC", answered)
    if isinstance(asked, str | int | float) and isinstance(answered, int):
        with suppress(ValueError):
            return float(asked) == answered
    return True
