"""Reading leases, stored state and history."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from . import _wire
from ._answers import Check, Entry, EntrySize, Event, EventPage, Holders, LeaseInfo
from ._building import build
from ._call import Answer, ask, breathe, poll
from ._errors import RefusedError
from ._json import raw_items, raw_member
from ._plan import Pages, Plan, now
from ._settings import Settings

T = TypeVar("T")

_List = _wire.Keys | _wire.Leases | _wire.Queues | _wire.State | _wire.Tasks


def check(
    settings: Settings, name: str, token: int, *, secret: str | None = None, covering: bool = False
) -> Plan[Check]:
    """Raises FencedError unless `token` is the live one. Advisory: it may end a moment later.

    A `secret` must be the grant's own. With `covering`, a grant on a directory above will do.
    """
    asked = _wire.Check(lease=name, token=token, secret=secret, covering=covering or None)
    return build(Check, (yield from ask(settings, asked)).body)


def holders(
    settings: Settings,
    name: str | None = None,
    *,
    prefix: str | None = None,
    holder: str | None = None,
    limit: int | None = None,
) -> Plan[Holders]:
    """Who holds and who waits for the names that overlap `name`, or that start with `prefix`."""
    asked = _wire.Holders(lease=name, prefix=prefix, holder=holder, limit=limit)
    return build(Holders, (yield from ask(settings, asked)).body)


def get_lease(settings: Settings, name: str) -> Plan[LeaseInfo | None]:
    """Who holds or last held a lease, and who waits for it. None if the name is unknown."""
    answer = yield from found(ask(settings, _wire.Lease(lease=name)))
    return _lease_info(answer.body) if answer else None


def list_leases(
    settings: Settings, prefix: str = "", *, status: str | None = None, holder: str | None = None
) -> Pages[LeaseInfo]:
    """Iterates over leases by name, fetching pages as needed."""

    def read(page: Answer) -> Iterable[LeaseInfo]:
        return (_lease_info(page.body | each) for each in page.body["leases"])

    return pages(settings, _wire.Leases(prefix=prefix, status=status, holder=holder), read)


def get(settings: Settings, name: str, key: str) -> Plan[Entry | None]:
    """Reads one key of a lease, or None."""
    answer = yield from found(ask(settings, _wire.State(lease=name, key=key)))
    return entry(answer) if answer else None


def entry(answer: Answer) -> Entry:
    return build(Entry, answer.body, raw=raw_member(answer.text, "value"))


def entries(
    settings: Settings, name: str, prefix: str = "", *, reverse: bool = False
) -> Pages[Entry]:
    """Iterates over a lease's keys in order, fetching pages as needed."""
    asked = _wire.State(lease=name, prefix=prefix, reverse=reverse or None)
    return pages(settings, asked, _entries)


def sizes(
    settings: Settings, name: str, prefix: str = "", *, reverse: bool = False
) -> Pages[EntrySize]:
    """As `entries`, with each value's size in place of the value."""

    def read(page: Answer) -> Iterable[EntrySize]:
        return (build(EntrySize, each) for each in page.body["entries"])

    asked = _wire.State(lease=name, prefix=prefix, reverse=reverse or None, values=False)
    return pages(settings, asked, read)


def versions(settings: Settings, name: str, key: str) -> Pages[Entry]:
    """Iterates over a key's value and those that writes with `keep` have kept, newest first."""
    return pages(settings, _wire.State(lease=name, key=key, versions=True), _entries)


def _entries(page: Answer) -> Iterable[Entry]:
    texts = raw_items(raw_member(page.text, "entries"))
    for each, text in zip(page.body["entries"], texts, strict=True):
        yield build(Entry, page.body | each, raw=raw_member(text, "value"))


def events(
    settings: Settings,
    *,
    lease: str | None = None,
    prefix: str | None = None,
    after: str | None = None,
    limit: int | None = None,
    last: int | None = None,
    wait: float = 0,
) -> Plan[EventPage]:
    """One page of history, oldest first: the events `after` a cursor, or the `last` few."""
    if after == "now":
        # Resent as it is, "now" would be a later now, and skip what happened in between.
        after = yield from cursor(settings)
    asked = _wire.Events(lease=lease, prefix=prefix, after=after, limit=limit, last=last)
    answer = yield from poll(settings, asked, wait_until=now() + wait)
    return build(EventPage, answer.body)


def cursor(settings: Settings) -> Plan[str]:
    """The cursor of this moment. Take it, read, then watch from it to miss nothing."""
    answer = yield from ask(settings, _wire.Events(after="now"))
    return str(answer.body["next"])


def watch(
    settings: Settings, *, lease: str | None = None, prefix: str | None = None, after: str = "now"
) -> Pages[Event]:
    """Iterates over events without end, each once and in order. "now" is when iteration starts."""

    def page() -> Plan[list[Event]]:
        nonlocal after
        started = now()
        latest = yield from events(
            settings, lease=lease, prefix=prefix, after=after, limit=_wire.MAX_PAGE, wait=math.inf
        )
        after = latest.next
        if not latest.events:
            yield from breathe(started)
        return latest.events

    while True:
        yield page()


def pages(settings: Settings, asked: _List, read: Callable[[Answer], Iterable[T]]) -> Pages[T]:
    after = None

    def page() -> Plan[list[T]]:
        nonlocal after
        answer = yield from ask(settings, replace(asked, after=after, limit=_wire.MAX_PAGE))
        after = answer.body["next"]
        return list(read(answer))

    yield page()
    while after is not None:
        yield page()


def found(read: Plan[Answer]) -> Plan[Answer | None]:
    try:
        return (yield from read)
    except RefusedError as error:
        if is_missing(error):
            return None
        raise


def is_missing(error: RefusedError) -> bool:
    """A read's 404 carries a cursor. One without it means a wrong URL, not a missing thing."""
    return error.code == "not_found" and "cursor" in error.problem


def _lease_info(body: dict[str, Any]) -> LeaseInfo:
    return build(LeaseInfo, {"queue": []} | body)
