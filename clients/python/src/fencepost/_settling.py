"""Recording how an attempt at a task ended."""

import logging
from contextlib import suppress
from dataclasses import replace
from traceback import format_exception_only
from typing import Any

from ._acquire import briefly
from ._errors import FencepostError, RefusedError
from ._hold import Hold
from ._holding import complete, fail
from ._plan import Plan
from ._queues import RESULT
from ._wire import ERROR_BYTES, Fail
from ._writing import write

_CAUSES = 8
_log = logging.getLogger("fencepost")


def settle(hold: Hold, outcome: Any) -> Plan[str]:
    """Records what a handler returned or raised, unless it has ended the task itself."""
    # A result is worth resending for as long as its grant can last.
    hold.settings = replace(hold.settings, retry_for=max(hold.settings.retry_for, hold.ttl))
    final = isinstance(outcome, RefusedError) and outcome.code in ("too_large", "bad_value")
    if getattr(outcome, "code", None) == "lease_suspended" and hold.ended_as() == "suspended":
        return "suspended"  # It suspended inside a step, and this error only unwound the handler.
    try:
        if not isinstance(outcome, BaseException) and not hold.over():
            outcome = yield from _store(hold, outcome)
            final = getattr(outcome, "code", None) in (None, "too_large", "invalid_request")
        if isinstance(outcome, BaseException) and not hold.lost():
            _log.error("The task %r failed.", hold.name, exc_info=outcome)
            if not hold.over():
                yield from fail(hold, describe(outcome), final=final)
        hold.ensure_live()
    except FencepostError as error:
        if ending := hold.ended_as():
            return ending
        _log.warning("The task %r was lost: %s", hold.name, error)
    # A release would use no attempt, so a task that is lost each time would come back for ever.
    hold.detach()
    return "lost"


def report_loss(hold: Hold) -> Plan[None]:
    """Past its deadline here, the grant may still be live there, and can then be told the cause."""
    if (lost := hold.lost()) and lost.code in ("max_hold", "deadline_passed"):
        with suppress(FencepostError):
            yield from briefly(hold.settings, Fail(**hold.credentials(), error=describe(lost)))


def describe(error: BaseException) -> str:
    """The error and its causes, each cut so that a long one does not crowd out the rest."""
    chain = [error]
    for each in chain:
        cause = each.__cause__ or (None if each.__suppress_context__ else each.__context__)
        members = getattr(each, "exceptions", ())
        for link in (cause, *(members if isinstance(members, tuple) else ())):
            if isinstance(link, BaseException) and link not in chain and len(chain) < _CAUSES:
                chain.append(link)
    share = ERROR_BYTES if len(chain) == 1 else ERROR_BYTES // len(chain) - 16
    texts = ("".join(format_exception_only(each)).strip() for each in chain)
    cut = (text.encode(errors="replace")[:share].decode(errors="ignore") for text in texts)
    return "\nCaused by: ".join(cut)


def _store(hold: Hold, result: Any) -> Plan[Exception | None]:
    """Completes the task, or gives the reason why this result cannot be stored."""
    try:
        if result is None:
            yield from complete(hold)
        else:
            yield from write(hold, {RESULT: result}, then="complete")
    except Exception as error:
        if isinstance(error, FencepostError) and not isinstance(error, RefusedError):
            raise
        return error
    return None
