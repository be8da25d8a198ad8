"""Following one key: read it, wait for an event that names it, and read it again."""

import math
from unicodedata import normalize

from . import _wire
from ._answers import Entry
from ._call import breathe, call, poll, request
from ._errors import RefusedError
from ._plan import Pages, Plan, now
from ._reads import entry, is_missing
from ._settings import Settings


def follow(settings: Settings, name: str, key: str) -> Pages[Entry | None]:
    """Iterates over a key's current value and each later one, with None while it has none.

    It goes on through outages. A value that is replaced before it can be read is passed over.
    """
    cursor: str | None = None
    latest: Entry | None = None

    def turn() -> Plan[list[Entry | None]]:
        nonlocal cursor, latest
        first, before = cursor is None, latest
        if cursor is not None:
            yield from _change(settings, name, key, cursor)
        latest, cursor = yield from _read(settings, name, key, until=0 if first else math.inf)
        return [latest] if first or _version(latest) != _version(before) else []

    while True:
        yield turn()


def _version(found: Entry | None) -> tuple[int, int] | None:
    return (found.token, found.seq) if found else None


def _read(settings: Settings, name: str, key: str, until: float) -> Plan[tuple[Entry | None, str]]:
    outgoing = request(settings, _wire.State(lease=name, key=key))
    try:
        answer = yield from call(settings, outgoing, until=until, overloaded_until=math.inf)
    except RefusedError as error:
        if not is_missing(error):
            raise
        return None, error.problem["cursor"]
    return entry(answer), answer.body["cursor"]


def _change(settings: Settings, name: str, key: str, cursor: str) -> Plan[None]:
    """Returns when the key may have changed since `cursor`."""
    key = normalize("NFC", key)
    while True:
        started, query = now(), _wire.Events(lease=name, after=cursor, limit=_wire.MAX_PAGE)
        try:
            asking = poll(settings, query, wait_until=math.inf, until=math.inf)
            page = (yield from asking).body
        except RefusedError as error:
            if error.code != "cursor_gone":
                raise
            return (yield from breathe(started))
        if any(key in event.get("keys", ()) for event in page["events"]):
            return
        if not page["events"]:
            yield from breathe(started)
        cursor = page["next"]
