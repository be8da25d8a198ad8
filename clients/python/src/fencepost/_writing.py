"""Fenced writes, under one lease or across several."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from . import _wire
from ._answers import Committed, Written
from ._building import build
from ._call import Answer, ask, present
from ._errors import FencedError, RefusedError
from ._handles import BaseLease
from ._hold import Hold
from ._holding import ending, follow_up, presenting
from ._plan import Plan
from ._settings import Settings, listed

Then = Literal["renew", "release", "complete"]

_ENDINGS: dict[str | None, str] = {"release": "released", "complete": "completed"}
_RENUMBERINGS = 20


@dataclass(frozen=True)
class Write:
    """One lease's part in a commit, with the arguments of `Lease.write`."""

    lease: BaseLease[Any]
    values: Mapping[str, Any] | None = None
    _: KW_ONLY
    delete: Iterable[str] = ()
    keep: int | None = None
    then: Then | None = None


def write(
    hold: Hold,
    values: Mapping[str, Any] | None = None,
    *,
    delete: Iterable[str] = (),
    keep: int | None = None,
    then: Then | None = None,
    enqueue: Mapping[str, Any] | None = None,
) -> Plan[Written]:
    """Sets and deletes keys, all or none, only while the grant is live.

    Raises FencedError if it is not. On any error, see `may_have_applied`. `enqueue`, which is
    `{"queue": …, "tasks": […]}` and may have `if_exists`, adds tasks in the same transaction.
    `keep` keeps that many of each key's earlier values, for `versions`.
    """
    change = _change(hold, values, delete, keep, then)
    change.enqueue = follow_up(enqueue)
    with ending([hold] if then in _ENDINGS else []), presenting([hold]):
        answer = yield from _numbered({hold: change}, lambda: ask(hold.settings, change))
        written = build(Written, answer.body)
        _applied(hold, then, written, answer.sent)
        return written


def commit(
    settings: Settings, writes: Sequence[Write], holds: Iterable[BaseLease[Any]]
) -> Plan[Committed]:
    """Applies all of `writes` or none, and only while every lease of `holds` is live too."""
    changes = {
        each.lease._subject: _change(
            each.lease._subject, each.values, each.delete, each.keep, each.then
        )
        for each in writes
    }
    if len(changes) < len(writes):
        raise ValueError("`writes` has two writes under one lease. Put their keys in one.")
    held = [lease._subject for lease in holds]
    grants = [hold.credentials() for hold in held]
    ended = [each.lease._subject for each in writes if each.then in _ENDINGS]
    with ending(ended), presenting([*changes, *held]):
        answer = yield from _numbered(
            changes,
            lambda: ask(
                settings, _wire.Commit(writes=[*map(present, changes.values())], holds=grants)
            ),
        )
        committed = build(Committed, answer.body)
        for each, written in zip(writes, committed.results, strict=True):
            _applied(each.lease._subject, each.then, written, answer.sent)
        return committed


def of_set(
    leases: Mapping[str, BaseLease[Any]],
    values: Mapping[str, Mapping[str, Any]] | None,
    delete: Mapping[str, Iterable[str]] | None,
    keep: int | None,
    then: Then | None,
    holds: Iterable[BaseLease[Any]],
) -> tuple[list[Write], list[BaseLease[Any]]]:
    """A set's write as a commit. The leases not written must be live, unless you ended them."""
    values, delete = values or {}, delete or {}
    writes = [
        Write(leases[name], values.get(name), delete=delete.get(name, ()), keep=keep, then=then)
        for name in dict.fromkeys([*values, *delete])
    ]
    return writes, [*(lease for lease in leases.values() if lease.live or lease.lost), *holds]


def turns(writes: Sequence[Write]) -> Iterator[Any]:
    """The written leases' locks, always in the same order, so that two commits cannot deadlock."""
    for lease in sorted({each.lease for each in writes}, key=id):
        lease._runner.get()
        yield lease._turn.get()


def _change(
    hold: Hold,
    values: Mapping[str, Any] | None,
    delete: Iterable[str],
    keep: int | None,
    then: Then | None,
) -> _wire.Write:
    keys = listed(delete, "delete") or None
    return _wire.Write(
        **hold.credentials(), set=values or None, delete=keys, keep=keep, then=then or None
    )


def _numbered(
    changes: Mapping[Hold, _wire.Write], send: Callable[[], Plan[Answer]]
) -> Plan[Answer]:
    """Only writes that certainly never applied may take other numbers."""
    renumberings = 0
    while True:
        for hold, change in changes.items():
            change.seq = hold.next_seq
            hold.next_seq += 1
        try:
            return (yield from send())
        except RefusedError as error:
            if error.code != "seq_used":
                raise
            for hold in changes:
                if error.problem.get("lease", hold.name) == hold.name:
                    hold.next_seq = max(hold.next_seq, error.problem["next_seq"])
            renumberings += 1
            if error.may_have_applied or renumberings >= _RENUMBERINGS + len(changes):
                raise


def _applied(hold: Hold, then: Then | None, written: Written, sent: float) -> None:
    hold.next_seq = max(hold.next_seq, written.next_seq)
    if then in _ENDINGS:
        hold.finish(_ENDINGS[then])
    elif written.live:
        hold.confirm(sent, written.remaining_ms)
    else:
        detail = f"The write applied, but the grant of {hold.name!r} has ended since."
        hold.lose(FencedError("lease_ended", detail))
