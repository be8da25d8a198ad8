"""The steps of `fencepost backup` and `fencepost restore`. All need the root key."""

from typing import Any

from . import _wire
from ._answers import BackupPage, Closed, RestoreProgress
from ._building import build
from ._call import ask
from ._plan import Plan
from ._settings import Settings


def backup_page(
    settings: Settings,
    *,
    prefix: str | None = None,
    copy: bool = False,
    limit: int | None = None,
    after: str | None = None,
) -> Plan[BackupPage]:
    """A page of a backup. `after` is the `next` of the page before.

    With `copy`, a prefix is only read. Without it, the prefix must be closed, as for a move.
    """
    asked = _wire.Backup(prefix=prefix, copy=copy or None, limit=limit, after=after)
    return build(BackupPage, (yield from ask(settings, asked)).body)


def close_prefix(settings: Settings, prefix: str, *, discard: bool = False) -> Plan[Closed]:
    """Closes a directory for good, or discards the data of a closed one. Repeat while `more`."""
    answer = yield from ask(settings, _wire.Close(prefix=prefix, discard=discard))
    return build(Closed, answer.body)


def start_restore(
    settings: Settings,
    id: str,
    token_floor: int,
    *,
    prefix: str | None = None,
    replace: bool = False,
) -> Plan[RestoreProgress]:
    """Starts a restore, or finds where it has got to. Repeat while `more`."""
    asked = _wire.StartRestore(id=id, prefix=prefix, token_floor=token_floor, replace=replace)
    return build(RestoreProgress, (yield from ask(settings, asked)).body)


def restore_part(
    settings: Settings, id: str, position: int, part: Any, *, prefix: str | None = None
) -> Plan[RestoreProgress]:
    """Restores one part, or finishes the restore if `part` is None. Repeat while `more`."""
    asked = _wire.Restore(id=id, prefix=prefix, position=position, part=part, finish=part is None)
    return build(RestoreProgress, (yield from ask(settings, asked)).body)
