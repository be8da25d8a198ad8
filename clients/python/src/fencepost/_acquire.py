"""Getting a grant: waiting in line, and making sure that what arrives is still good."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ._call import Answer, attempt, breathe, call, post, request
from ._errors import FencedError, FencepostError, HeldError
from ._hold import Hold, deadline_of
from ._plan import Plan, now
from ._settings import Settings, given, listed, millis, misconfigured, new_secret

_LONGEST_LEG = 20.0
_RAN_OUT = ("lease_expired", "stale_token", "deadline_passed")


def lease(
    settings: Settings,
    name: str,
    *,
    holder: str | None = None,
    ttl: float = 60,
    wait: float | None = None,
    meta: Any = None,
    if_token: int | None = None,
    takeover: bool = False,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires a lease and renews it in the background.

    Waits in line for `wait` seconds (None: for ever), then raises HeldError.
    """
    fields = {"lease": name, "if_token": if_token, "takeover": takeover or None, "meta": meta}
    return _acquire(settings, "/v1/acquire", fields, holder, ttl, wait, secret)


def lease_all(
    settings: Settings,
    names: Iterable[str],
    *,
    holder: str | None = None,
    ttl: float = 60,
    wait: float | None = None,
    meta: Any = None,
    takeover: bool = False,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires all of several leases or none, under one token."""
    fields = {"leases": listed(names, "names"), "takeover": takeover or None, "meta": meta}
    return _acquire(settings, "/v1/acquire", fields, holder, ttl, wait, secret)


def claim(
    settings: Settings,
    names: Iterable[str],
    *,
    holder: str | None = None,
    ttl: float = 60,
    wait: float | None = None,
    meta: Any = None,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires any one free lease of `names`. Raises CompletedError once all are completed."""
    fields = {"leases": listed(names, "names"), "meta": meta}
    return _acquire(settings, "/v1/claim", fields, holder, ttl, wait, secret)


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
    answer = yield from post(settings, "/v1/renew", lease=name, token=int(digits), secret=secret)
    return _holds(settings, answer, owned=False)


def _acquire(
    settings: Settings,
    path: str,
    fields: dict[str, Any],
    holder: str | None,
    ttl: float,
    wait: float | None,
    secret: str | None,
) -> Plan[list[Hold]]:
    if wait is not None and not wait >= 0:
        raise ValueError(f"`wait` must be None or at least 0 seconds, not {wait!r}")
    until = math.inf if wait is None else now() + wait
    fields |= {"holder": settings.holder if holder is None else holder, "ttl_ms": millis(ttl)}
    may_start_again = secret is None and fields.get("if_token") is None
    while True:
        fields["secret"] = new_secret() if secret is None else secret
        try:
            answer = yield from _wait_in_line(settings, path, fields, until)
            return (yield from _confirmed(settings, answer))
        except FencedError as error:
            # The grant ran out before the caller saw it, so no work was done under it.
            if not (may_start_again and error.code in _RAN_OUT and now() < until):
                raise


def _wait_in_line(
    settings: Settings, path: str, fields: dict[str, Any], until: float
) -> Plan[Answer]:
    """Every leg carries the same secret, which is what keeps the place."""
    waits = now() < until
    ride_out_until = 0.0
    try:
        while True:
            started = now()
            leg = max(0, min(until - started, _LONGEST_LEG))
            outgoing = request(settings, "POST", path, fields | {"wait_ms": millis(leg)}, wait=leg)
            try:
                return (yield from call(settings, outgoing, until=ride_out_until))
            except HeldError as held:
                # A secret that had been granted would have been answered with its grant.
                held.may_have_applied = False
                if now() >= until:
                    raise
            ride_out_until = until
            yield from breathe(started)
    except GeneratorExit:
        raise
    except BaseException as error:
        if waits and (ride_out_until or _may_have_place(error)):
            yield from _leave(settings, fields["secret"])
        raise


def _may_have_place(error: BaseException) -> bool:
    if isinstance(error, FencepostError):
        return isinstance(error, HeldError) or error.may_have_applied
    return not isinstance(error, Exception)


def _leave(settings: Settings, secret: str) -> Plan[None]:
    """One brief try. If it fails, the place lapses by itself."""
    brief = replace(settings, timeout=min(settings.timeout, 2))
    with suppress(FencepostError):
        yield from attempt(request(brief, "POST", "/v1/leave", {"secret": secret}))


def _confirmed(settings: Settings, answer: Answer) -> Plan[list[Hold]]:
    """The TTL runs from the grant, some time after the request was sent. A renewal pins it."""
    holds = _holds(settings, answer, owned=True)
    first = holds[0]
    if first.ttl * 0.99 - (first.deadline - now()) <= min(first.ttl / 3, 1):
        return holds
    names = [hold.name for hold in holds]
    which = {"leases": names} if "grants" in answer.body else {"lease": first.name}
    renewed = yield from post(
        settings, "/v1/renew", token=first.token, secret=first.secret, **which
    )
    for hold, confirmed in zip(holds, _holds(settings, renewed, owned=True), strict=True):
        hold.deadline = confirmed.deadline
        hold.ensure_live()
    return holds


def _holds(settings: Settings, answer: Answer, *, owned: bool) -> list[Hold]:
    return [
        Hold(settings, grant, deadline_of(answer.sent, grant["remaining_ms"]), owned=owned)
        for grant in answer.body.get("grants", [answer.body])
    ]
