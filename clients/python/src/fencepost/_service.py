"""Running the service: overriding holders, keys, figures, and raw batches."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from . import _wire
from ._answers import BatchResult, Erased, Health, Identity, Key, NewKey, Recovered, Stats
from ._building import build
from ._call import ask, call, request
from ._errors import FencepostError, RefusedError
from ._plan import Pages, Plan
from ._reads import pages
from ._settings import Settings, listed, millis, new_secret

_READ_OPS = ("check", "lease", "state")


def revoke(
    settings: Settings,
    name: str,
    token: int,
    *,
    reason: str | None = None,
    reserve_for: str | None = None,
    reserve: float | None = None,
) -> Plan[None]:
    """Ends the grant with this token, and keeps the lease for `reserve_for` if given. Admin."""
    asked = _wire.Revoke(
        lease=name, token=token, reason=reason, reserve_for=reserve_for, reserve_ms=millis(reserve)
    )
    yield from ask(settings, asked)


def unreserve(settings: Settings, name: str, holder: str) -> Plan[bool]:
    """Calls off the hand-over of a lease to `holder`. False if there was none. Admin."""
    answer = yield from ask(settings, _wire.Unreserve(lease=name, holder=holder))
    return bool(answer.body["unreserved"])


def reopen(settings: Settings, name: str, token: int) -> Plan[None]:
    """Makes a lease that was completed under `token` available again. Admin."""
    yield from ask(settings, _wire.Reopen(lease=name, token=token))


def erase(settings: Settings, prefix: str, *, older_than: float | None = None) -> Plan[Erased]:
    """Deletes the values of the names under `prefix` that are neither in use nor tasks. Admin.

    With `older_than`, only those that have had no write for so many seconds.
    """
    changed, kept, after = 0, 0, None
    while True:
        asked = _wire.Erase(prefix=prefix, older_than_ms=millis(older_than), after=after)
        try:
            step = build(Erased, (yield from ask(settings, asked)).body)
        except FencepostError as error:
            error.may_have_applied |= after is not None
            raise
        changed, kept, after = changed + step.changed, kept + step.kept, step.next
        if not step.more:
            return Erased(changed, kept, more=False)


def recover(settings: Settings, *, token_floor: int | None = None) -> Plan[Recovered]:
    """After a restore, revokes every grant. Root key. Not resent: it would end newer grants."""
    outgoing = request(settings, _wire.Recover(token_floor=token_floor))
    return build(Recovered, (yield from call(settings, outgoing, resend=False)).body)


def create_key(
    settings: Settings,
    name: str,
    role: Literal["read", "write", "admin"],
    prefixes: Iterable[str],
    *,
    ttl: float | None = None,
) -> Plan[NewKey]:
    """Makes a key for the leases under `prefixes` ([""] is all of them). Admin."""
    scope = listed(prefixes, "prefixes")
    asked = _wire.CreateKey(name=name, role=role, prefixes=scope, ttl_ms=millis(ttl))
    return build(NewKey, (yield from ask(settings, asked)).body)


def list_keys(settings: Settings) -> Pages[Key]:
    """Iterates over the keys within this key's scope. Admin."""
    return pages(settings, _wire.Keys(), lambda page: (build(Key, it) for it in page.body["keys"]))


def delete_key(settings: Settings, key_id: str) -> Plan[bool]:
    """Deletes a key. False if there was none. Admin."""
    try:
        yield from ask(settings, _wire.DeleteKey(id=key_id))
    except RefusedError as error:
        if error.code != "not_found":
            raise
        return error.may_have_applied
    return True


def whoami(settings: Settings) -> Plan[Identity]:
    """The name, role and scope of this client's key."""
    return build(Identity, (yield from ask(settings, _wire.Whoami())).body)


def stats(settings: Settings) -> Plan[Stats]:
    """Leases held, waiters and fenced writes."""
    return build(Stats, (yield from ask(settings, _wire.Stats())).body)


def metrics(settings: Settings) -> Plan[str]:
    """The same figures as `stats`, in Prometheus' text format."""
    return (yield from ask(settings, _wire.Metrics())).text


def health(settings: Settings) -> Plan[Health]:
    """Whether the Worker answers, and its version. Does not touch the database."""
    return build(Health, (yield from ask(settings, _wire.Health())).body)


def batch(settings: Settings, ops: Iterable[Mapping[str, Any]]) -> Plan[list[BatchResult]]:
    """Runs up to 100 operations, shaped as in the HTTP API, in one round trip.

    Refusals are results, not errors. Grants acquired this way are not renewed.
    """
    resendable = [_with_secret(op) for op in ops]
    answer = yield from ask(settings, _wire.Batch(ops=resendable))
    results = []
    for op, result in zip(resendable, answer.body["results"], strict=True):
        doubt = answer.after_unknown and result["status"] != 200 and op.get("op") not in _READ_OPS
        results.append(build(BatchResult, result, may_have_applied=doubt))
    return results


def _with_secret(op: Mapping[str, Any]) -> Mapping[str, Any]:
    if op.get("op") in ("acquire", "claim") and op.get("secret") is None:
        return {**op, "secret": new_secret()}
    return op
