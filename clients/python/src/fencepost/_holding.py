"""What a holder does with a grant, besides writing: renew it and end it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from . import _reads, _wire
from ._answers import Entry, EntrySize, Failed, Suspended
from ._building import build
from ._call import Answer, ask, call
from ._errors import FENCED, FencedError, FencepostError, RefusedError, UnavailableError
from ._hold import Hold
from ._keeper import for_each, in_batches
from ._plan import Pages, Plan, now
from ._settings import listed, millis


def get(hold: Hold, key: str) -> Plan[Entry | None]:
    """Reads one key of this lease, or None."""
    return _reads.get(hold.settings, hold.name, key)


def entries(hold: Hold, prefix: str = "", *, reverse: bool = False) -> Pages[Entry]:
    """Iterates over this lease's keys, in order."""
    return _reads.entries(hold.settings, hold.name, prefix, reverse=reverse)


def sizes(hold: Hold, prefix: str = "", *, reverse: bool = False) -> Pages[EntrySize]:
    """As `entries`, with each value's size in place of the value."""
    return _reads.sizes(hold.settings, hold.name, prefix, reverse=reverse)


def versions(hold: Hold, key: str) -> Pages[Entry]:
    """Iterates over a key's value and its kept ones, newest first."""
    return _reads.versions(hold.settings, hold.name, key)


def renew(hold: Hold, ttl: float | None = None) -> Plan[None]:
    """Renews now, for `ttl` seconds this once. Needed only ahead of a long pause."""
    with presenting([hold]):
        renewal = _wire.Renew(**hold.credentials(), ttl_ms=millis(ttl))
        answer = yield from ask(hold.settings, renewal)
    hold.confirm(answer.sent, answer.body["remaining_ms"])
    hold.ensure_live()


def release(
    hold: Hold, *, reserve_for: str | None = None, reserve: float | None = None
) -> Plan[None]:
    """Frees the lease, for `reserve_for` alone if given. Raises FencedError if it was lost."""
    if reserve_for is not None or hold.ended_as() not in ("released", "completed"):
        asked = _wire.Release(
            **hold.credentials(), reserve_for=reserve_for, reserve_ms=millis(reserve)
        )
        yield from _end(hold, "released", asked)


def complete(hold: Hold) -> Plan[None]:
    """Ends the grant and marks the lease finished, so that nobody acquires it again."""
    if hold.ended_as() != "completed":
        yield from _end(hold, "completed", _wire.Release(**hold.credentials(), complete=True))


def fail(
    hold: Hold, error: str, *, retry: float | None = None, final: bool = False
) -> Plan[Failed]:
    """Ends this attempt at a task. It is tried again, after `retry` if given, unless `final`."""
    text = error[: _wire.ERROR_BYTES].encode(errors="replace").decode()
    asked = _wire.Fail(**hold.credentials(), error=text, retry_ms=millis(retry), final=final)
    return build(Failed, (yield from _end(hold, "failed", asked)).body)


def suspend(
    hold: Hold,
    *,
    delay: float | None = None,
    until: Iterable[str] | None = None,
    enqueue: Mapping[str, Any] | None = None,
) -> Plan[Suspended]:
    """Ends the grant of a task, and uses no attempt. A handler returns straight after.

    The task starts again when all the leases in `until` have finished or `delay` seconds have
    passed, whichever is first. `enqueue` adds tasks in the same transaction, as in `write`.
    """
    asked = _wire.Suspend(
        **hold.credentials(),
        delay_ms=millis(delay),
        until=None if until is None else listed(until, "until"),
        enqueue=follow_up(enqueue),
    )
    return build(Suspended, (yield from _end(hold, "suspended", asked)).body)


def follow_up(enqueue: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """An `enqueue` argument, whose tasks may be any iterable, as it is sent."""
    if enqueue is None or "tasks" not in enqueue:
        return enqueue
    return {**enqueue, "tasks": listed(enqueue["tasks"], "tasks")}


def release_all(
    holds: Sequence[Hold], *, reserve_for: str | None = None, reserve: float | None = None
) -> Plan[None]:
    """Frees the leases still held, then raises FencedError if any had been lost."""
    if live := [hold for hold in holds if not hold.over()]:
        with ending(live):
            asked = _wire.Release(
                leases=[hold.name for hold in live],
                token=live[0].token,
                secret=live[0].secret,
                reserve_for=reserve_for,
                reserve_ms=millis(reserve),
            )
            answer = yield from ask(live[0].settings, asked)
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
            yield from call(brief, for_each(brief, _wire.Release, group), until=now() + patience)


def _end(hold: Hold, how: str, asked: _wire.Request) -> Plan[Answer]:
    with hold.ending(), presenting([hold]):
        answer = yield from ask(hold.settings, asked)
        hold.finish(how)
        return answer


@contextmanager
def ending(holds: Sequence[Hold]) -> Iterator[None]:
    """Around a call that would end the grants: a refused renewal is not taken for a loss."""
    with ExitStack() as endings:
        for hold in holds:
            endings.enter_context(hold.ending())
        yield


@contextmanager
def presenting(holds: Sequence[Hold]) -> Iterator[None]:
    """Around a call that presents grants: sends nothing if one is over, and records each loss."""
    for hold in holds:
        hold.ensure_live()
    try:
        yield
    except (FencedError, RefusedError) as error:
        codes = {each["lease"]: each["code"] for each in error.problem.get("lost", ())}
        for hold in holds:
            if codes.get(hold.name) in FENCED:
                hold.lose(FencedError(codes[hold.name], f"{hold.name!r} had been lost."))
            elif not codes and isinstance(error, FencedError):
                hold.lose(error)
        raise
    except UnavailableError as error:
        if lost := next(filter(None, (hold.lost() for hold in holds)), None):
            raise FencedError(
                lost.code, lost.detail, may_have_applied=error.may_have_applied
            ) from error
        raise
