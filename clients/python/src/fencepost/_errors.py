"""Errors, sorted by what the caller should do next."""

from collections.abc import Mapping
from typing import Any

FENCED = {
    "unknown_token",
    "stale_token",
    "wrong_secret",
    "lease_expired",
    "lease_released",
    "lease_revoked",
    "lease_completed",
}


class FencepostError(Exception):
    """Base of this package's errors.

    `status` is None when the client itself raised the error. `may_have_applied` is true when an
    attempt of unknown outcome came first, so the change may have been made despite the error. It
    is true too when a call of several requests fails after the first of them applied.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        status: int | None = None,
        problem: Mapping[str, Any] | None = None,
        may_have_applied: bool = False,
    ) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.status = status
        self.problem = problem or {}
        self.may_have_applied = may_have_applied

    def __str__(self) -> str:
        doubt = " This change, or a part of it, may have applied."
        return f"{self.code}: {self.detail}{doubt if self.may_have_applied else ''}"


class FencedError(FencepostError):
    """The grant is over, for good. Stop, and discard what was read under it."""


class HeldError(FencepostError):
    """The wait for a lease, a task or a result ran out. `problem` says what is in the way."""


class CompletedError(FencepostError):
    """The lease or every lease of a claim is finished, or the queue is drained. Nothing to do."""


class UnavailableError(FencepostError):
    """The service gave no usable answer before the retries ran out."""


class RefusedError(FencepostError):
    """The request is wrong or not allowed, and would be refused again."""


class TaskError(FencepostError):
    """The task that was waited for has failed for good, or was cancelled. `problem` is the task."""


class ConfigError(FencepostError):
    """The client's settings are missing or malformed, or the client is closed."""


def refusal(status: int, problem: Mapping[str, Any], op: str) -> FencepostError:
    """The error for a problem document. A completed lease fences only its holder."""
    code = problem["code"]
    kind: type[FencepostError] = RefusedError
    if code in ("held", "no_task"):
        kind = HeldError
    elif code == "all_completed" or (code == "lease_completed" and op in ("acquire", "claim")):
        kind = CompletedError
    elif code in FENCED:
        kind = FencedError
    detail, field = str(problem.get("detail", "")), str(problem.get("field"))
    # Tasks and the operations of a batch are written as in the HTTP API.
    if field.endswith("_ms") and op not in ("enqueue", "write", "batch"):
        detail += f" The argument `{field.removesuffix('_ms')}` is in seconds."
    return kind(code, detail, status, problem)
