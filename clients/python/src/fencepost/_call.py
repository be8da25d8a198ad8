"""One call to the service: the identical request, resent until its outcome is known."""

import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from ._errors import FencepostError, RefusedError, UnavailableError, refusal
from ._json import decode, encode
from ._plan import Plan, Sleep, now
from ._settings import Settings

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_ONLY_READS = "/v1/check"
_PLAIN_TEXT = "/metrics"
_ACQUIRING = ("/v1/acquire", "/v1/claim")


@dataclass(frozen=True)
class Answer:
    body: dict[str, Any]
    text: str
    sent: float
    """When the attempt that got this answer was sent."""
    after_unknown: bool


class PassingError(UnavailableError):
    """One attempt failed in a way that another may not."""

    retry_after = 0.0


def get(settings: Settings, path: str, wait: float = 0, **query: Any) -> Plan[Answer]:
    return call(settings, request(settings, "GET", path, query, wait=wait))


def post(settings: Settings, path: str, **fields: Any) -> Plan[Answer]:
    return call(settings, request(settings, "POST", path, fields))


def request(
    settings: Settings, method: str, path: str, fields: Mapping[str, Any], *, wait: float = 0
) -> httpx.Request:
    """Fields that are None are left out. `wait` is how long the service may park the request."""
    present = {name: value for name, value in fields.items() if value is not None}
    # A parked request is given up soon enough after its wait for the resend to keep its place.
    timeout = wait + min(settings.timeout, 5) if wait else settings.timeout
    return httpx.Request(
        method,
        settings.url + path,
        params=None if method == "POST" else present,
        content=encode(present).encode("utf-8", "backslashreplace") if method == "POST" else None,
        headers={
            "authorization": f"Bearer {settings.key}",
            "content-type": "application/json",
            "user-agent": "fencepost-python",
        },
        extensions={"timeout": httpx.Timeout(timeout).as_dict()},
    )


def call(
    settings: Settings, outgoing: httpx.Request, *, until: float = 0, resend: bool = True
) -> Plan[Answer]:
    """Resends for `retry_for` after the first failure, or up to the instant `until` if later."""
    unknown = False
    failures = 0
    while True:
        try:
            return (yield from attempt(outgoing, after_unknown=unknown))
        except PassingError as failure:
            unknown = failure.may_have_applied
            if failures == 0:
                until = max(until, now() + settings.retry_for)
            unsafe = (unknown and not resend) or failure.problem.get("safe_to_resend") is False
            if unsafe or now() + failure.retry_after >= until:
                raise UnavailableError(
                    "unavailable", failure.detail, failure.status, failure.problem, unknown
                ) from failure.__cause__
            jitter = random.uniform(0, min(2, 0.1 * 2 ** min(failures, 5)))
            pause = min(failure.retry_after + jitter, until - now())
        failures += 1
        yield Sleep(max(pause, 0))


def attempt(outgoing: httpx.Request, *, after_unknown: bool = False) -> Plan[Answer]:
    """Sends once. Raises PassingError if sending again could help."""
    path = outgoing.url.path
    mutates = outgoing.method != "GET" and not path.endswith(_ONLY_READS)
    sent = now()
    try:
        response: httpx.Response = yield outgoing
    except httpx.RequestError as cause:
        unknown = after_unknown or (mutates and not isinstance(cause, _NEVER_SENT))
        detail = f"No answer from {outgoing.url.netloc.decode()}: {cause!r}."
        raise PassingError("unavailable", detail, may_have_applied=unknown) from cause

    body = _document(response.text)
    if response.status_code == 200 and (body or path.endswith(_PLAIN_TEXT)):
        return Answer(body, response.text, sent, after_unknown)
    error, unknown = _failure(response, body, acquiring=path.endswith(_ACQUIRING))
    error.may_have_applied = after_unknown or (mutates and unknown)
    raise error


def _failure(
    response: httpx.Response, problem: dict[str, Any], *, acquiring: bool
) -> tuple[FencepostError, bool]:
    """The error for an answer that is no success, and whether it leaves the outcome unknown."""
    status = response.status_code
    code = problem.get("code")
    if status in (408, 429) or (status >= 500 and status != 507 and code != "not_configured"):
        detail = str(problem.get("detail", f"The server answered HTTP {status}."))
        failure = PassingError("unavailable", detail, status, problem)
        failure.retry_after = _retry_after(response.headers.get("retry-after", ""))
        return failure, status != 429
    if status >= 400 and isinstance(code, str):
        return refusal(status, problem, acquiring=acquiring), False
    detail = f"HTTP {status} with a body that is not Fencepost's. Check the URL."
    return RefusedError("bad_answer", detail, status), response.is_success


def _document(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := decode(text), dict):
            return body
    return {}


def _retry_after(header: str) -> float:
    if header.isdecimal():
        return float(header)
    try:
        return max(0, (parsedate_to_datetime(header) - datetime.now(timezone.utc)).total_seconds())
    except (TypeError, ValueError):
        return 0


def breathe(started: float) -> Plan[None]:
    """Pauses after a wait that ended at once, so that calling again is never a busy loop."""
    if now() - started < 1:
        yield Sleep(random.uniform(0.05, 0.25))
