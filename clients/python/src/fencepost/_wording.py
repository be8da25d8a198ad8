"""The service's explanations, in the names and units of this client's arguments."""

import re
from collections.abc import Mapping
from typing import Any

_ARGUMENTS = {
    "`ttl_ms`": "`ttl`",
    "`wait_ms`": "`wait`",
    "`reserve_ms`": "`reserve`",
    "`leases`": "`names`",
    "`set`": "`values`",
    "`takeover: true`": "`takeover=True`",
}
# Text in double quotes is the user's own, and is matched only to pass over it.
_QUOTED_OR_FIELD = re.compile(r'"(?:\\.|[^"\\])*"|`[^`"]*`')


def reworded(problem: Mapping[str, Any], op: str) -> str:
    detail, field = str(problem.get("detail", "")), str(problem.get("field"))
    if op == "batch":
        return detail  # Its operations are written as in the HTTP API.
    names = _ARGUMENTS if op == "events" else _ARGUMENTS | {"`lease`": "`name`"}
    if op == "fail":
        names = names | {"`retry_ms`": "`retry`"}
    in_seconds = field.endswith("_ms") and f"`{field}`" in names
    if in_seconds and (limits := re.search(r"from (\d+) to (\d+)", detail)):
        low, high = (int(ms) / 1000 for ms in limits.groups())
        detail = f"`{field}` is in seconds, and must be from {low:.12g} to {high:.12g}."
    return _QUOTED_OR_FIELD.sub(lambda found: names.get(found[0], found[0]), detail)
