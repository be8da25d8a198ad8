"""Queues as their owner sees them: adding tasks, reading them, and changing them in bulk."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from . import _wire
from ._answers import Enqueued, QueueInfo, TaskInfo
from ._building import build
from ._call import Answer, ask, breathe, poll
from ._errors import FencepostError, HeldError, RefusedError, TaskError
from ._json import RawJson, encode, raw_items, raw_member, raw_members
from ._plan import Pages, Plan, now
from ._reads import found, pages
from ._settings import Settings, listed, millis

RESULT = "result"
"""The key under which a worker stores what its handler returned."""

# This leaves room for the queue's name.
_BYTES = _wire.BODY_BYTES - 4096


class Purged(int):
    """How many tasks a purge removed."""

    kept: int = 0
    """How many it passed over, because an unfinished task or a live grant may need them."""


def enqueue(
    settings: Settings,
    queue: str,
    tasks: Iterable[Mapping[str, Any]],
    *,
    if_exists: Literal["refuse", "keep"] | None = None,
) -> Plan[Enqueued]:
    """Adds any number of tasks, shaped as in the HTTP API.

    An id that exists as other work is refused with `task_exists`, unless `if_exists` is "keep".
    Many tasks take several requests. After an error, calling again adds nothing twice.
    """
    added, sent = 0, 0
    existing: list[str] = []
    for chunk in _chunks(tasks):
        try:
            answer = yield from ask(
                settings, _wire.Enqueue(queue=queue, tasks=chunk, if_exists=if_exists)
            )
        except FencepostError as error:
            error.may_have_applied |= added > 0
            error.detail = _counted_from(sent, error.detail)
            raise
        added += answer.body["added"]
        existing += answer.body["existing"]
        sent += len(chunk)
    return Enqueued(added, existing)


def list_tasks(
    settings: Settings, queue: str, *, status: str | None = None, key: str | None = None
) -> Pages[TaskInfo]:
    """Iterates over a queue's tasks, each with its state under `key` as `value`."""
    return pages(settings, _wire.Tasks(queue=queue, status=status, key=key), _tasks_of)


def results(settings: Settings, queue: str) -> Pages[TaskInfo]:
    """Iterates over the completed tasks, each with its result as `value`."""
    return list_tasks(settings, queue, status="completed", key=RESULT)


def get_task(
    settings: Settings, queue: str, task_id: str | int, *, key: str = RESULT
) -> Plan[TaskInfo | None]:
    """Reads one task, with its state under `key` as `value`. None if there is no such task."""
    answer = yield from found(ask(settings, _wire.Tasks(queue=queue, id=str(task_id), key=key)))
    return next(_tasks_of(answer)) if answer else None


def wait_result(
    settings: Settings, queue: str, task_id: str | int, *, wait: float | None = None
) -> Plan[Any]:
    """Waits for a task to finish and gives its result, or raises TaskError with its error.

    Raises HeldError if it has not finished within `wait` seconds (None: for ever).
    """
    if wait is not None and not wait >= 0:
        raise ValueError(f"`wait` must be None or at least 0 seconds, not {wait!r}")
    until, ride_out_until = math.inf if wait is None else now() + wait, 0.0
    query, name = _wire.Tasks(queue=queue, id=str(task_id), key=RESULT), f"{queue}{task_id}"
    while True:
        started = now()
        asking = poll(settings, query, wait_until=until, until=ride_out_until)
        task = (yield from asking).body["tasks"][0]
        status = task["status"]
        if status == "completed":
            if "error" in task:
                raise RefusedError("bad_value", task["error"], problem=task)
            return task["value"]
        if status == "failed":
            detail = f"The task {name!r} failed: {task['last_error']}"
            raise TaskError("task_failed", detail, problem=task)
        if status == "cancelled":
            raise TaskError("task_cancelled", f"The task {name!r} was cancelled.", problem=task)
        if now() >= until:
            raise HeldError("not_finished", f"The task {name!r} is still {status}.", problem=task)
        ride_out_until = until
        yield from breathe(started)


def set_queue(
    settings: Settings,
    queue: str,
    *,
    paused: bool | None = None,
    concurrency: int | None = None,
    rate: int | None = None,
    per: float | None = None,
    keep: float | None = None,
) -> Plan[QueueInfo]:
    """Changes the settings that are given, for all workers. 0 lifts a limit. Admin.

    At most `concurrency` tasks run at once, and at most `rate` start in any `per` seconds.
    Finished tasks are purged after `keep` seconds.
    """
    limit = None if rate is None and per is None else {"count": rate, "per_ms": millis(per)}
    asked = _wire.SetQueue(
        queue=queue, paused=paused, concurrency=concurrency, rate=limit, keep_ms=millis(keep)
    )
    return build(QueueInfo, (yield from ask(settings, asked)).body)


def list_queues(settings: Settings, prefix: str = "") -> Pages[QueueInfo]:
    """Iterates over queues by name, with how many tasks have each status."""

    def read(page: Answer) -> Iterable[QueueInfo]:
        return (build(QueueInfo, each) for each in page.body["queues"])

    return pages(settings, _wire.Queues(prefix=prefix), read)


def retry_tasks(
    settings: Settings,
    queue: str,
    ids: Iterable[str | int] | None = None,
    *,
    status: str | None = None,
) -> Plan[int]:
    """Gives tasks new attempts, by default all the failed ones, and returns how many. Admin."""
    return int((yield from _change(settings, ids, _wire.RetryTasks(queue=queue, status=status))))


def cancel_tasks(
    settings: Settings,
    queue: str,
    ids: Iterable[str | int] | None = None,
    *,
    status: str | None = None,
) -> Plan[int]:
    """Cancels tasks, by default all the unfinished ones, and returns how many. Admin."""
    return int((yield from _change(settings, ids, _wire.CancelTasks(queue=queue, status=status))))


def purge_tasks(
    settings: Settings,
    queue: str,
    ids: Iterable[str | int] | None = None,
    *,
    status: str | None = None,
    older_than: float | None = None,
) -> Plan[Purged]:
    """Removes finished tasks with their state, by default all, and returns how many. Admin."""
    asked = _wire.PurgeTasks(queue=queue, status=status, older_than_ms=millis(older_than))
    return _change(settings, ids, asked)


def _change(
    settings: Settings,
    ids: Iterable[str | int] | None,
    asked: _wire.RetryTasks | _wire.CancelTasks | _wire.PurgeTasks,
) -> Plan[Purged]:
    changed = kept = 0
    try:
        for chunk in [None] if ids is None else _chunks(listed(ids, "ids")):
            while True:
                started = now()
                step = yield from ask(settings, replace(asked, ids=chunk))
                changed += step.body["changed"]
                if not step.body["more"]:
                    # Each step passes over the same tasks again, so only the last one counts.
                    kept += step.body.get("kept", 0)
                    break
                if not step.body["changed"]:
                    yield from breathe(started)
    except FencepostError as error:
        error.may_have_applied |= changed > 0
        raise
    total = Purged(changed)
    total.kept = kept
    return total


def _chunks(items: Iterable[Any]) -> Iterator[list[RawJson]]:
    """Tasks or ids, in their order, in lists that each fit one request."""
    chunk: list[RawJson] = []
    size = dependencies = 0
    for item in items:
        text = encode(item)
        its_size = len(text.encode("utf-8", "backslashreplace")) + 1
        after = item.get("after") if isinstance(item, Mapping) else None
        its_dependencies = len(after) if isinstance(after, list | tuple) else 0
        size, dependencies = size + its_size, dependencies + its_dependencies
        is_full = len(chunk) == _wire.TASKS_PER_REQUEST or size > _BYTES
        if chunk and (is_full or dependencies > _wire.DEPENDENCIES_PER_REQUEST):
            yield chunk
            chunk, size, dependencies = [], its_size, its_dependencies
        chunk.append(RawJson(text))
    if chunk:
        yield chunk


def _counted_from(start: int, detail: str) -> str:
    """The service names a bad task by its place in the request, not in the caller's list."""
    return re.sub(r"(?<=`tasks\[)\d+(?=\]`\.$)", lambda place: str(start + int(place[0])), detail)


def _tasks_of(page: Answer) -> Iterator[TaskInfo]:
    texts = raw_items(raw_member(page.text, "tasks"))
    for each, raw in zip(page.body["tasks"], map(raw_members, texts), strict=True):
        yield build(TaskInfo, each, raw_payload=raw["payload"], raw_value=raw["value"])
