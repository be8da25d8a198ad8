"""Which LangGraph run a write belongs to, and whether that run may make it.

LangGraph never tells a checkpointer that a run starts, but each run starts with a read. What is
known then goes into the run's config, because some of its writes come from outside its context.
`update_state` passes another config to its writes than to its read, so the context has it too.
"""

import secrets
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from ._checkpoints import head_key, record_key
from ._memory import STAMP, Memory, Reading, Turn

# LangGraph passes on the keys that start so, and neither stores nor streams them.
_TURN = "__pregel_fencepost_turn"
_START = "__pregel_fencepost_start"
# Only a run's own copy of a config has this.
_IN_A_RUN = "__pregel_runtime"


@dataclass(frozen=True)
class _Start:
    memory: Memory
    reading: Reading
    asked_for: str | None
    """The checkpoint that was read by its id, from which the run may therefore branch."""


_last_start: ContextVar[_Start | None] = ContextVar("fencepost_start", default=None)


def carrying(config: RunnableConfig, turn: Turn) -> RunnableConfig:
    return {**config, "configurable": {**config["configurable"], _TURN: turn}}


def note_read(
    memory: Memory, config: RunnableConfig, found: CheckpointTuple | None, stamp: Any
) -> None:
    memory.ensure_not_lost()
    where, start = config["configurable"], _start(memory, config)
    is_root, in_a_run = not where.get("checkpoint_ns"), _IN_A_RUN in where
    # A run's later reads, and those of its subgraphs, do not bring it up to date.
    if not (start and in_a_run and (where.get(_START) is start or not is_root)):
        asked_for, by_id = start.asked_for if start else None, where.get("checkpoint_id")
        # To go on from the latest checkpoint is not to ask for a branch.
        if is_root and (by_id or (found and found.checkpoint["id"] == asked_for)):
            asked_for = by_id
        start = _Start(memory, Reading(stamp, secrets.token_hex(8)), asked_for)
        _last_start.set(start)
    if in_a_run:
        where.update({_START: start, _TURN: _turn(memory, config)})


def writing(memory: Memory, config: RunnableConfig) -> AbstractContextManager[Turn]:
    start = _start(memory, config)
    where = config["configurable"]
    ahead = [head_key(""), record_key(where.get("checkpoint_ns") or "", where.get("checkpoint_id"))]
    return memory.writing(start.reading if start else None, _turn(memory, config), ahead)


def ensure_no_fork(turn: Turn, config: RunnableConfig, checkpoint_id: str) -> None:
    """A checkpoint must follow the thread's latest, or one that the caller named."""
    if config["configurable"].get("checkpoint_ns"):
        return
    parent, start = config["configurable"].get("checkpoint_id"), _start(turn.memory, config)
    head, stamp = turn.get([head_key(""), STAMP])
    if head in (parent, checkpoint_id) or (parent and start and parent == start.asked_for):
        return
    # A caller that stores checkpoints directly, and neither holds nor reads, may start many roots.
    is_direct = turn.author is None and stamp is not None and stamp[0] is None
    if parent or not is_direct:
        raise turn.memory.moved()


def ensure_not_lost() -> None:
    if start := _last_start.get():
        start.memory.ensure_not_lost()


def _start(memory: Memory, config: RunnableConfig) -> _Start | None:
    starts = (config["configurable"].get(_START), _last_start.get())
    return next((start for start in starts if start and start.memory == memory), None)


def _turn(memory: Memory, config: RunnableConfig) -> Turn | None:
    carried: Turn | None = config["configurable"].get(_TURN)
    return carried if carried and carried.memory == memory else memory.held()
