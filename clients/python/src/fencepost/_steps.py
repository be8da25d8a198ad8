"""The steps of a task, whose results are stored so that a later attempt skips them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._answers import Entry
from ._errors import RefusedError
from ._hold import Hold
from ._holding import get
from ._json import RawJson, decode, encode
from ._plan import Plan
from ._writing import write

_PREFIX = "step/"


@contextmanager
def once(hold: Hold, name: str) -> Iterator[None]:
    """Refuses a second step of one name, which would be given the result of the first."""
    mark = object()
    if hold.steps.setdefault(name, mark) is not mark:
        raise ValueError(f"This attempt already has a step {name!r}. Give each its own name.")
    try:
        yield
    except BaseException:
        del hold.steps[name]
        raise


def recall(hold: Hold, name: str) -> Plan[Entry | None]:
    """The step's stored result, unless that is from before the task was reopened."""
    entry = yield from get(hold, f"{_PREFIX}{name}")
    hold.ensure_live()
    return entry if entry and entry.token > hold.grant["task"].get("reopened_token", 0) else None


def record(hold: Hold, name: str, result: Any) -> Plan[Any]:
    """Stores the step's result, and gives it as a later attempt would read it."""
    hold.ensure_live()
    try:
        text = encode(result)
    except (TypeError, ValueError) as error:
        raise RefusedError("bad_value", f"The result of the step {name!r} is not JSON.") from error
    yield from write(hold, {f"{_PREFIX}{name}": RawJson(text)})
    return decode(text)
