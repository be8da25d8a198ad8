"""Getting a grant: waiting in line, and making sure that what arrives is still good."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from . import _wire
from ._call import Answer, ask, attempt, breathe, call, poll, request
from ._errors import CompletedError, FencedError, FencepostError, HeldError
from ._hold import Hold, deadline_of
from ._json import raw_items, raw_member
from ._plan import Plan, now
from ._settings import DEFAULT_TTL, Settings, given, listed, millis, misconfigured, new_secret

Mode = Literal["exclusive", "shared"]
_Asking = _wire.Acquire | _wire.Claim

_RAN_OUT = ("lease_expired", "stale_token", "deadline_passed")
_CONFIRM_MS = 10_000
"""For how long the service may believe that a waiter it has not heard from is still there."""


def lease(
    settings: Settings,
    name: str,
    *,
    holder: str | None = None,
    ttl: float = DEFAULT_TTL,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    if_token: int | None = None,
    takeover: bool = False,
    mode: Mode | None = None,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires a lease and renews it in the background.

    Waits in line for `wait` seconds (None: for ever), then raises HeldError. After `max_hold`
    seconds the lease counts as lost and is renewed no more. Grants of the `mode` "shared" may
    overlap each other, and allow no write.
    """
    asked = _wire.Acquire(
        holder=label(settings, holder),
        ttl_ms=millis(ttl),
        lease=name,
        if_token=if_token,
        takeover=takeover or None,
        mode=mode,
        meta=meta,
        secret=secret,
    )
    return acquire(settings, asked, wait, max_hold)


def lease_all(
    settings: Settings,
    names: Iterable[str],
    *,
    holder: str | None = None,
    ttl: float = DEFAULT_TTL,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    takeover: bool = False,
    mode: Mode | None = None,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires all of several leases or none, under one token."""
    asked = _wire.Acquire(
        holder=label(settings, holder),
        ttl_ms=millis(ttl),
        leases=listed(names, "names"),
        takeover=takeover or None,
        mode=mode,
        meta=meta,
        secret=secret,
    )
    return acquire(settings, asked, wait, max_hold)


def claim(
    settings: Settings,
    names: Iterable[str],
    *,
    holder: str | None = None,
    ttl: float = DEFAULT_TTL,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires any one free lease of `names`. Raises CompletedError once all are completed."""
    asked = _wire.Claim(
        holder=label(settings, holder),
        ttl_ms=millis(ttl),
        leases=listed(names, "names"),
        meta=meta,
        secret=secret,
    )
    return acquire(settings, asked, wait, max_hold)


def claim_task(
    settings: Settings,
    queue: str,
    *,
    holder: str | None = None,
    ttl: float = DEFAULT_TTL,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    until_drained: bool = False,
) -> Plan[list[Hold]]:
    """Acquires the next task of a queue. Raises HeldError if none is ready within `wait`.

    With `until_drained`, it raises CompletedError once no task is ready, delayed or running.
    """
    asked = _wire.Claim(
        holder=label(settings, holder),
        ttl_ms=millis(ttl),
        queue=queue,
        until_drained=until_drained,
        meta=meta,
    )
    return acquire(settings, asked, wait, max_hold)


def claim_tasks(
    settings: Settings,
    queue: str,
    limit: int,
    *,
    holder: str | None = None,
    ttl: float = DEFAULT_TTL,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    until_drained: bool = False,
) -> Plan[list[Hold]]:
    """As `claim_task`, for as many tasks as are ready, up to `limit`, under one token."""
    asked = _wire.Claim(
        holder=label(settings, holder),
        ttl_ms=millis(ttl),
        queue=queue,
        limit=limit,
        until_drained=until_drained,
        meta=meta,
    )
    return acquire(settings, asked, wait, max_hold)


def attach(
    settings: Settings, name: str | None = None, token: int | None = None, secret: str | None = None
) -> Plan[list[Hold]]:
    """Joins a grant acquired elsewhere, by default the one that `fencepost run` exports.

    The lease is renewed, but leaving its scope does not release it.
    """
    name = given(name, "name", "FENCEPOST_LEASE")
    secret = given(secret, "secret", "FENCEPOST_SECRET")
    digits = given(None if token is None else str(token), "token", "FENCEPOST_TOKEN")
    if not digits.isdecimal():
        raise misconfigured(f"The token must be a whole number, not {digits!r}.")
    answer = yield from ask(settings, _wire.Renew(lease=name, token=int(digits), secret=secret))
    return _holds(settings, answer, owned=False)


def label(settings: Settings, holder: str | None) -> str:
    return settings.holder if holder is None else holder


def acquire(
    settings: Settings,
    asked: _Asking,
    wait: float | None,
    max_hold: float | None,
    *,
    patient: bool = False,
) -> Plan[list[Hold]]:
    """A `patient` caller has reached the service before, and waits through an outage at once."""
    if wait is not None and not wait >= 0:
        raise ValueError(f"`wait` must be None or at least 0 seconds, not {wait!r}")
    if max_hold is not None and not max_hold > 0:
        raise ValueError(f"`max_hold` must be None or over 0 seconds, not {max_hold!r}")
    until = math.inf if wait is None else now() + wait
    asked.confirm_ms = None if wait == 0 else _CONFIRM_MS
    is_own_secret, of_queue = asked.secret is None, bool(getattr(asked, "queue", None))
    may_start_again = is_own_secret and getattr(asked, "if_token", None) is None
    while True:
        if is_own_secret or asked.secret is None:
            asked.secret = new_secret()
        leave = _wire.Leave(secret=asked.secret)
        try:
            answer = yield from _wait_in_line(
                settings, asked, None if of_queue else leave, until, patient
            )
            holds = yield from _confirmed(settings, answer, until)
        except (FencedError, CompletedError) as error:
            # The grant ended before the caller saw it, so no work was done under it. However a
            # task's grant ended, its queue may have others.
            ended = error.code in _RAN_OUT or (of_queue and error.code != "no_task")
            if not (may_start_again and ended and now() < until):
                raise
        except (Exception, GeneratorExit):
            raise
        except BaseException:
            yield from _withdraw(settings, asked, leave, release=is_own_secret)
            raise
        else:
            for hold in holds:
                hold.limit = now() + (max_hold or math.inf)
            return holds


def _wait_in_line(
    settings: Settings, asked: _Asking, leave: _wire.Leave | None, until: float, patient: bool
) -> Plan[Answer]:
    """Every call carries the same secret, which is what keeps the place."""
    has_place = now() < until
    ride_out_until = until if patient else 0
    try:
        while True:
            started = now()
            try:
                return (yield from poll(settings, asked, wait_until=until, until=ride_out_until))
            except HeldError as held:
                # A secret that had been granted would have been answered with its grant.
                held.may_have_applied = False
                if (
                    isinstance(asked, _wire.Claim)
                    and asked.until_drained
                    and held.problem.get("drained")
                ):
                    raise CompletedError(
                        held.code, held.detail, held.status, held.problem
                    ) from None
                # `more` means that the service is still clearing up, and has no answer yet.
                if now() >= until and not held.problem.get("more"):
                    raise
            ride_out_until = until
            yield from breathe(started)
    except FencepostError as error:
        may_have_joined = ride_out_until or isinstance(error, HeldError) or error.may_have_applied
        if leave and has_place and may_have_joined:
            with suppress(FencepostError):
                yield from briefly(settings, leave)
        raise


def _withdraw(
    settings: Settings, asked: _Asking, leave: _wire.Leave, *, release: bool
) -> Plan[None]:
    """Undoes a cancelled request. What this misses, be it a place or a grant, runs out."""
    with suppress(FencepostError):
        left = yield from briefly(settings, leave)
        if release and not left["left"]:
            # It had no place, so it may have been granted. The same secret finds that grant.
            if isinstance(asked, _wire.Acquire):
                asked.takeover = None
            grant = yield from briefly(settings, asked)
            yield from briefly(settings, _presented(_wire.Release, grant))


def briefly(settings: Settings, asked: _wire.Request) -> Plan[dict[str, Any]]:
    brief = replace(settings, timeout=min(settings.timeout, 5))
    return (yield from attempt(brief, request(brief, asked))).body


def _confirmed(settings: Settings, answer: Answer, until: float) -> Plan[list[Hold]]:
    """Renews a grant that is provisional, or whose first renewal fell due on its way here."""
    holds = _holds(settings, answer, owned=True)
    if not any(
        hold.grant.get("provisional") or hold.deadline - now() < hold.ttl * 2 / 3 for hold in holds
    ):
        return holds
    renewal = request(settings, _presented(_wire.Renew, answer.body))
    renewed = yield from call(settings, renewal, until=until)
    for hold, confirmed in zip(holds, _holds(settings, renewed, owned=True), strict=True):
        hold.deadline = confirmed.deadline
        hold.ensure_live()
    return holds


def _presented(kind: type[_wire.Renew | _wire.Release], granted: dict[str, Any]) -> _wire.Request:
    """A request that presents a grant of one lease or of several."""
    names = [grant["lease"] for grant in granted.get("grants", ())] or None
    lease = None if names else granted["lease"]
    return kind(lease=lease, leases=names, token=granted["token"], secret=granted["secret"])


def _holds(settings: Settings, answer: Answer, *, owned: bool) -> list[Hold]:
    grants = answer.body.get("grants", [answer.body])
    if any("task" in grant for grant in grants):
        several = "grants" in answer.body
        texts = raw_items(raw_member(answer.text, "grants")) if several else [answer.text]
        for grant, text in zip(grants, texts, strict=True):
            if "task" in grant:
                grant["task"]["raw_payload"] = raw_member(raw_member(text, "task"), "payload")
    return [
        Hold(settings, grant, deadline_of(answer.sent, grant["remaining_ms"]), owned=owned)
        for grant in grants
    ]
