"""One call to the service: the identical request, resent until its outcome is known."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import httpx

from ._errors import FencepostError, RefusedError, UnavailableError, refusal
from ._json import decode, encode
from ._matching import belongs
from ._plan import Plan, Sleep, now
from ._settings import Settings, millis
from ._wire import BODY_BYTES, Acquire, Claim, Events, Request, Tasks

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_OVERLOADED = ("rate_limited", "unavailable")


@dataclass(frozen=True)
class Answer:
    body: dict[str, Any]
    text: str
    sent: float
    """When the attempt that got this answer was sent."""
    after_unknown: bool


class PassingError(UnavailableError):
    """One attempt failed in a way that another may not."""

    overloaded = False
    """Fencepost itself answered, and asked for the request to be sent again later."""
    retry_after = 0.0
    interrupted = False
    """The request left, and something other than Fencepost ended it."""


def ask(settings: Settings, asked: Request) -> Plan[Answer]:
    return call(settings, request(settings, asked))


def present(asked: Request) -> dict[str, Any]:
    """The fields that are sent."""
    return {name: value for name, value in vars(asked).items() if value is not None}


def request(settings: Settings, asked: Request, *, wait: float = 0) -> httpx.Request:
    """`wait` is how long the service may park the request."""
    method, path, fields = asked.METHOD, asked.PATH, present(asked)
    if "{id}" in path:
        path = path.format(id=quote(fields.pop("id"), safe=""))
    # A parked request is given up soon enough after its wait for the resend to keep its place.
    timeout = wait + min(settings.timeout, 5) if wait else settings.timeout
    timeouts = httpx.Timeout(timeout, connect=settings.timeout).as_dict()
    return httpx.Request(
        method,
        settings.url + path,
        params=None if method == "POST" else fields,
        content=encode(fields).encode("utf-8", "backslashreplace") if method == "POST" else None,
        headers={
            "authorization": f"Bearer {settings.key}",
            "content-type": "application/json",
            "user-agent": "fencepost-python",
        },
        extensions={"timeout": timeouts, "fields": fields, "asked": asked},
    )


def poll(
    settings: Settings,
    asked: Acquire | Claim | Events | Tasks,
    *,
    wait_until: float,
    until: float = 0,
) -> Plan[Answer]:
    """A call that the service holds for as long as it may, up to the instant `wait_until`."""

    def outgoing() -> httpx.Request:
        wait = max(0, min(wait_until - now(), settings.gateway.longest_wait()))
        return request(settings, replace(asked, wait_ms=millis(wait)), wait=wait)

    return call(settings, outgoing, until=until, overloaded_until=wait_until)


def call(
    settings: Settings,
    outgoing: httpx.Request | Callable[[], httpx.Request],
    *,
    until: float = 0,
    overloaded_until: float = 0,
    resend: bool = True,
) -> Plan[Answer]:
    """Resends for `retry_for` after the first failure, or up to the instant `until` if later.

    Once the service has said that it is overloaded, `overloaded_until` counts as `until` too.
    """
    unknown = False
    failures = 0
    while True:
        started, sending = now(), outgoing() if callable(outgoing) else outgoing
        try:
            return (yield from attempt(settings, sending, after_unknown=unknown))
        except PassingError as failure:
            unknown = failure.may_have_applied
            if failures == 0:
                until = max(until, now() + settings.retry_for)
            if failure.overloaded:
                until = max(until, overloaded_until)
            held_for = now() - started if sending.extensions["fields"].get("wait_ms") else 0
            if cut := failure.interrupted and held_for >= 1:
                settings.gateway.cut_after(held_for)
            # A call that was cut short is no outage yet, so a shorter one is always tried.
            out_of_time = now() + failure.retry_after >= until and not (cut and failures == 0)
            unsafe = (unknown and not resend) or failure.problem.get("safe_to_resend") is False
            if unsafe or out_of_time:
                raise UnavailableError(
                    "unavailable", failure.detail, failure.status, failure.problem, unknown
                ) from failure.__cause__
            jitter = random.uniform(0, min(2, 0.1 * 2 ** min(failures, 5)))
            pause = min(failure.retry_after + jitter, until - now())
        failures += 1
        yield Sleep(max(pause, 0))


def attempt(
    settings: Settings, outgoing: httpx.Request, *, after_unknown: bool = False
) -> Plan[Answer]:
    """Sends once. Raises PassingError if sending again could help."""
    asked: Request = outgoing.extensions["asked"]
    op, route = type(asked).__name__.lower(), f"{asked.METHOD} {asked.PATH}"
    mutates = outgoing.method != "GET" and op != "check"
    if (size := len(outgoing.content)) > BODY_BYTES:
        # The service may hang up on the rest of such a body, which would look like an outage.
        raise RefusedError("too_large", f"The request has {size} bytes. The limit is 900 KiB.")
    sent = now()
    try:
        response: httpx.Response = yield outgoing
    except httpx.RequestError as cause:
        failure = PassingError("unavailable", f"No answer from {settings.route}: {cause!r}.")
        failure.interrupted = not isinstance(cause, _NEVER_SENT)
        failure.may_have_applied = after_unknown or (mutates and failure.interrupted)
        raise failure from cause

    status, body = response.status_code, _document(response.text)
    if body and not belongs(route, outgoing.extensions["fields"], status, body):
        detail = f"{settings.route} gave an answer that is not to this request."
        raise PassingError("unavailable", detail, may_have_applied=after_unknown or mutates)
    if status == 200 and (body or op == "metrics"):
        return Answer(body, response.text, sent, after_unknown)
    error, unknown = _failure(settings, response, body, op)
    error.may_have_applied = after_unknown or (mutates and unknown)
    raise error


def _failure(
    settings: Settings, response: httpx.Response, problem: dict[str, Any], op: str
) -> tuple[FencepostError, bool]:
    """The error for an answer that is no success, and whether it leaves the outcome unknown."""
    status = response.status_code
    code = problem.get("code")
    if status in (408, 429) or (status >= 500 and status != 507 and code != "not_configured"):
        overloaded = code in _OVERLOADED and problem.get("status") == status
        detail = problem.get("detail") if overloaded else f"HTTP {status} from {settings.route}."
        failure = PassingError("unavailable", str(detail), status, problem)
        failure.overloaded, failure.interrupted = overloaded, not overloaded
        # A gateway's Retry-After says nothing of the service, and can be longer than a lease.
        seconds = response.headers.get("retry-after", "")
        failure.retry_after = float(seconds) if overloaded and seconds.isdecimal() else 0
        return failure, status != 429
    if status >= 400 and isinstance(code, str):
        return refusal(status, problem, op), False
    detail = f"HTTP {status} from {settings.route}, and not as Fencepost answers. Check the URL."
    return RefusedError("bad_answer", detail, status), response.is_success


def _document(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := decode(text), dict):
            return body
    return {}


def breathe(started: float) -> Plan[None]:
    """Pauses after a wait that ended at once, so that calling again is never a busy loop."""
    if now() - started < 1:
        yield Sleep(random.uniform(0.05, 0.25))
