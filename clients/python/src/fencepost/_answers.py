"""What the service answers. Field names and units are those of the HTTP API."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

T = TypeVar("T")


def build(kind: type[T], body: Mapping[str, Any], **parts: Any) -> T:
    """Fills a dataclass from an answer, passing over fields that a newer service adds."""
    known = {each.name: body.get(each.name) for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**(known | parts))


@dataclass(frozen=True)
class Previous:
    """The grant before this one. Unless it `ended` as "released", look for half-done work."""

    holder: str
    token: int
    ended: str


@dataclass(frozen=True)
class Written:
    token: int
    seq: int
    next_seq: int
    replayed: bool
    live: bool
    remaining_ms: int


@dataclass(frozen=True)
class Check:
    holder: str
    remaining_ms: int


@dataclass(frozen=True)
class Waiter:
    holder: str
    principal: str
    since: int


@dataclass(frozen=True)
class LeaseInfo:
    """A lease as anyone may see it. Lists leave `queue` empty."""

    lease: str
    status: str
    holder: str
    principal: str
    token: int
    ttl_ms: int
    acquired_at: int
    expires_at: int
    remaining_ms: int
    meta: Any
    reserved_for: str | None
    reserved_until: int | None
    waiters: int
    queue: list[Waiter]
    cursor: str


@dataclass(frozen=True)
class Entry:
    """A stored value: decoded as `value`, and byte for byte as `raw`."""

    key: str
    value: Any
    raw: str
    token: int
    seq: int
    holder: str
    written_at: int
    cursor: str


@dataclass(frozen=True)
class Event:
    """One change to a lease. Fields that its `type` does not have are None."""

    at: int
    type: str
    lease: str
    token: int
    holder: str
    principal: str
    cursor: str
    expires_at: int | None
    seq: int | None
    keys: list[str] | None
    deleted: list[str] | None
    reason: str | None
    reserved_for: str | None
    reserved_until: int | None


@dataclass(frozen=True)
class EventPage:
    events: list[Event]
    next: str
    more: bool


@dataclass(frozen=True)
class Key:
    id: str
    name: str
    role: str
    prefixes: list[str]
    created_at: int
    expires_at: int | None
    created_by: str


@dataclass(frozen=True)
class NewKey(Key):
    """A key just made. The service never shows `key` again."""

    key: str = field(repr=False)


@dataclass(frozen=True)
class Identity:
    name: str
    role: str
    prefixes: list[str]
    root: bool
    expires_at: int | None


@dataclass(frozen=True)
class Recovered:
    revoked: int
    token_floor: int


@dataclass(frozen=True)
class Stats:
    """Figures within the key's scope. `service` is None unless the key sees every lease."""

    now: int
    leases_held: int
    leases_overdue: int
    longest_hold_ms: int
    waiters: int
    longest_wait_ms: int
    writes_fenced: int
    service: dict[str, Any] | None


@dataclass(frozen=True)
class Health:
    status: str
    version: str


@dataclass(frozen=True)
class BatchResult:
    """One operation's answer. A refusal `may_have_applied` if the batch had to be resent."""

    status: int
    body: dict[str, Any]
    may_have_applied: bool
