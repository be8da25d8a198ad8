"""Getting a grant: waiting in line, and making sure that what arrives is still good."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ._call import Answer, attempt, breathe, call, poll, post, request
from ._errors import FencedError, FencepostError, HeldError
from ._hold import Hold, deadline_of
from ._plan import Plan, now
from ._settings import Settings, given, listed, millis, misconfigured, new_secret

_RAN_OUT = ("lease_expired", "stale_token", "deadline_passed")


def lease(
    settings: Settings,
    name: str,
    *,
    holder: str | None = None,
    ttl: float = 60,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    if_token: int | None = None,
    takeover: bool = False,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires a lease and renews it in the background.

    Waits in line for `wait` seconds (None: for ever), then raises HeldError. After `max_hold`
    seconds the lease counts as lost and is renewed no more.
    """
    fields = {"lease": name, "if_token": if_token, "takeover": takeover or None, "meta": meta}
    return _acquire(settings, "/v1/acquire", fields, holder, ttl, wait, max_hold, secret)


def lease_all(
    settings: Settings,
    names: Iterable[str],
    *,
    holder: str | None = None,
    ttl: float = 60,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    takeover: bool = False,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires all of several leases or none, under one token."""
    fields = {"leases": listed(names, "names"), "takeover": takeover or None, "meta": meta}
    return _acquire(settings, "/v1/acquire", fields, holder, ttl, wait, max_hold, secret)


def claim(
    settings: Settings,
    names: Iterable[str],
    *,
    holder: str | None = None,
    ttl: float = 60,
    wait: float | None = None,
    max_hold: float | None = None,
    meta: Any = None,
    secret: str | None = None,
) -> Plan[list[Hold]]:
    """Acquires any one free lease of `names`. Raises CompletedError once all are completed."""
    fields = {"leases": listed(names, "names"), "meta": meta}
    return _acquire(settings, "/v1/claim", fields, holder, ttl, wait, max_hold, secret)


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
    max_hold: float | None,
    secret: str | None,
) -> Plan[list[Hold]]:
    if wait is not None and not wait >= 0:
        raise ValueError(f"`wait` must be None or at least 0 seconds, not {wait!r}")
    if max_hold is not None and not max_hold > 0:
        raise ValueError(f"`max_hold` must be None or over 0 seconds, not {max_hold!r}")
    until = math.inf if wait is None else now() + wait
    fields |= {"holder": settings.holder if holder is None else holder, "ttl_ms": millis(ttl)}
    may_start_again = secret is None and fields.get("if_token") is None
    while True:
        fields["secret"] = new_secret() if secret is None else secret
        try:
            answer = yield from _wait_in_line(settings, path, fields, until)
            holds = yield from _confirmed(settings, answer, until)
        except FencedError as error:
            # The grant ran out before the caller saw it, so no work was done under it.
            if not (may_start_again and error.code in _RAN_OUT and now() < until):
                raise
        except (Exception, GeneratorExit):
            raise
        except BaseException:
            yield from _withdraw(settings, path, fields, release=secret is None)
            raise
        else:
            for hold in holds:
                hold.limit = now() + (max_hold or math.inf)
            return holds


def _wait_in_line(
    settings: Settings, path: str, fields: dict[str, Any], until: float
) -> Plan[Answer]:
    """Every call carries the same secret, which is what keeps the place."""
    waits = now() < until
    ride_out_until = 0.0
    try:
        while True:
            started = now()
            try:
                asking = poll(
                    settings, "POST", path, fields, wait_until=until, until=ride_out_until
                )
                return (yield from asking)
            except HeldError as held:
                # A secret that had been granted would have been answered with its grant.
                held.may_have_applied = False
                if now() >= until:
                    raise
            ride_out_until = until
            yield from breathe(started)
    except FencepostError as error:
        if waits and (ride_out_until or isinstance(error, HeldError) or error.may_have_applied):
            with suppress(FencepostError):
                yield from _briefly(settings, "/v1/leave", {"secret": fields["secret"]})
        raise


def _withdraw(
    settings: Settings, path: str, fields: dict[str, Any], *, release: bool
) -> Plan[None]:
    """Undoes a cancelled request. What this misses, be it a place or a grant, runs out."""
    with suppress(FencepostError):
        left = yield from _briefly(settings, "/v1/leave", {"secret": fields["secret"]})
        if release and not left["left"]:
            # It had no place, so it may have been granted. The same secret finds that grant.
            grant = yield from _briefly(settings, path, fields | {"takeover": None})
            yield from _briefly(settings, "/v1/release", _presented(grant))


def _briefly(settings: Settings, path: str, fields: dict[str, Any]) -> Plan[dict[str, Any]]:
    brief = replace(settings, timeout=min(settings.timeout, 5))
    return (yield from attempt(brief, request(brief, "POST", path, fields))).body


def _confirmed(settings: Settings, answer: Answer, until: float) -> Plan[list[Hold]]:
    """The TTL runs from the grant, some time after the request was sent. A renewal pins it."""
    holds = _holds(settings, answer, owned=True)
    first = holds[0]
    if first.ttl * 0.99 - (first.deadline - now()) <= min(first.ttl / 3, 1):
        return holds
    renewal = request(settings, "POST", "/v1/renew", _presented(answer.body))
    renewed = yield from call(settings, renewal, until=until)
    for hold, confirmed in zip(holds, _holds(settings, renewed, owned=True), strict=True):
        hold.deadline = confirmed.deadline
        hold.ensure_live()
    return holds


def _presented(granted: dict[str, Any]) -> dict[str, Any]:
    """The fields that present a grant of one lease or of several."""
    names = [grant["lease"] for grant in granted.get("grants", ())]
    which = {"leases": names} if names else {"lease": granted["lease"]}
    return {"token": granted["token"], "secret": granted["secret"], **which}


def _holds(settings: Settings, answer: Answer, *, owned: bool) -> list[Hold]:
    return [
        Hold(settings, grant, deadline_of(answer.sent, grant["remaining_ms"]), owned=owned)
        for grant in answer.body.get("grants", [answer.body])
    ]
