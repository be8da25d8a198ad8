"""What a holder does with a grant: write, renew and end it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, Literal

from . import _reads
from ._answers import Entry, Written, build
from ._call import Answer, call, post
from ._errors import FencedError, FencepostError, RefusedError, UnavailableError
from ._hold import Hold
from ._keeper import for_each, in_batches
from ._plan import Pages, Plan, now
from ._settings import listed, millis

_ENDINGS: dict[str | None, str] = {"release": "released", "complete": "completed"}
_RENUMBERINGS = 20


def write(
    hold: Hold,
    values: Mapping[str, Any] | None = None,
    *,
    delete: Iterable[str] = (),
    then: Literal["renew", "release", "complete"] | None = None,
) -> Plan[Written]:
    """Sets and deletes keys, all or none, only while the grant is live.

    Raises FencedError if it is not. On any error, see `may_have_applied`.
    """
    fields = {"set": values or None, "delete": listed(delete, "delete") or None, "then": then}
    ending = _ENDINGS.get(then)
    with hold.ending() if ending else nullcontext(), _presenting(hold):
        answer = yield from _numbered(hold, fields)
        written = build(Written, answer.body)
        hold.next_seq = max(hold.next_seq, written.next_seq)
        if ending:
            hold.finish(ending)
        elif written.live:
            hold.confirm(answer.sent, written.remaining_ms)
        else:
            detail = f"The write applied, but the grant of {hold.name!r} has ended since."
            hold.lose(FencedError("lease_ended", detail))
        return written


def _numbered(hold: Hold, fields: Mapping[str, Any]) -> Plan[Answer]:
    """Only a write that certainly never applied may take another number."""
    renumberings = 0
    while True:
        seq = hold.next_seq
        hold.next_seq += 1
        try:
            return (
                yield from post(hold.settings, "/v1/write", **hold.credentials(), seq=seq, **fields)
            )
        except RefusedError as error:
            if error.code != "seq_used":
                raise
            hold.next_seq = max(hold.next_seq, error.problem["next_seq"])
            renumberings += 1
            if error.may_have_applied or renumberings > _RENUMBERINGS:
                raise


def get(hold: Hold, key: str) -> Plan[Entry | None]:
    """Reads one key of this lease, or None."""
    return _reads.get(hold.settings, hold.name, key)


def entries(hold: Hold, prefix: str = "") -> Pages[Entry]:
    """Iterates over this lease's keys, in order."""
    return _reads.entries(hold.settings, hold.name, prefix)


def renew(hold: Hold, ttl: float | None = None) -> Plan[None]:
    """Renews now, for `ttl` seconds this once. Needed only ahead of a long pause."""
    with _presenting(hold):
        answer = yield from post(
            hold.settings, "/v1/renew", **hold.credentials(), ttl_ms=millis(ttl)
        )
    hold.confirm(answer.sent, answer.body["remaining_ms"])
    hold.ensure_live()


def release(
    hold: Hold, *, reserve_for: str | None = None, reserve: float | None = None
) -> Plan[None]:
    """Frees the lease, for `reserve_for` alone if given. Raises FencedError if it was lost."""
    if reserve_for is not None or not _ended_as(hold, *_ENDINGS.values()):
        yield from _end(hold, "released", reserve_for=reserve_for, reserve_ms=millis(reserve))


def complete(hold: Hold) -> Plan[None]:
    """Ends the grant and marks the lease finished, so that nobody acquires it again."""
    if not _ended_as(hold, "completed"):
        yield from _end(hold, "completed", complete=True)


def release_all(
    holds: Sequence[Hold], *, reserve_for: str | None = None, reserve: float | None = None
) -> Plan[None]:
    """Frees the leases still held, then raises FencedError if any had been lost."""
    if live := [hold for hold in holds if not hold.over()]:
        with ExitStack() as endings:
            for hold in live:
                endings.enter_context(hold.ending())
            answer = yield from post(
                live[0].settings,
                "/v1/release",
                leases=[hold.name for hold in live],
                token=live[0].token,
                secret=live[0].secret,
                reserve_for=reserve_for,
                reserve_ms=millis(reserve),
            )
            for hold, result in zip(live, answer.body["results"], strict=True):
                if result["released"]:
                    hold.finish("released")
                else:
                    hold.lose(FencedError(result["code"], f"{hold.name!r} had been lost."))
    for hold in holds:
        if hold.lost():
            hold.ensure_live()


def let_go(holds: Sequence[Hold]) -> Plan[None]:
    """Leaves the scope: stops renewing and tries briefly to release. Never raises."""
    owed = []
    for hold in holds:
        over = hold.over()
        # Past its deadline here, a grant may still be live there, and in a successor's way.
        if hold.owned and (not over or over.code in ("deadline_passed", "max_hold")):
            owed.append(hold)
        hold.finish("released" if hold.owned else "detached")
        hold.owner = None
    with suppress(FencepostError):
        for group in in_batches(owed):
            settings = group[0].settings
            patience = 0 if all(hold.lost() for hold in group) else min(settings.retry_for, 3)
            brief = replace(settings, timeout=min(settings.timeout, 2), retry_for=0)
            yield from call(brief, for_each(brief, "release", group), until=now() + patience)


def _end(hold: Hold, how: str, **fields: Any) -> Plan[None]:
    with hold.ending(), _presenting(hold):
        yield from post(hold.settings, "/v1/release", **hold.credentials(), **fields)
        hold.finish(how)


def _ended_as(hold: Hold, *ways: str) -> bool:
    over = hold.over()
    return over is not None and not hold.lost() and over.code.removeprefix("lease_") in ways


@contextmanager
def _presenting(hold: Hold) -> Iterator[None]:
    """Around a call that presents the grant: sends nothing if it is over, and records a loss."""
    hold.ensure_live()
    try:
        yield
    except FencedError as error:
        hold.lose(error)
        raise
    except UnavailableError as error:
        if lost := hold.lost():
            raise FencedError(
                lost.code, lost.detail, may_have_applied=error.may_have_applied
            ) from error
        raise
