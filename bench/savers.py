"""The time of one LangGraph step with each checkpointer. savers.mjs starts the servers."""

import operator
import os
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Annotated, Any, TypedDict
from unittest.mock import patch

import httpx
from fencepost import Client
from fencepost.langgraph import FencepostSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

STEPS = 100
ROUNDS = 5
Holding = Callable[[str], AbstractContextManager[Any]]


class State(TypedDict):
    messages: Annotated[list[str], operator.add]


def measure(saver: Any, holding: Holding) -> tuple[float, float]:
    """Milliseconds and HTTP requests for a step that adds 1 KB, and is stored before the next."""
    builder = StateGraph(State)
    builder.add_node("step", lambda state: {"messages": [random.randbytes(500).hex()]})
    builder.add_edge(START, "step")
    builder.add_conditional_edges("step", lambda it: "step" if len(it["messages"]) < STEPS else END)
    graph, thread = builder.compile(checkpointer=saver), str(uuid.uuid4())
    config: Any = {"configurable": {"thread_id": thread}, "recursion_limit": 2 * STEPS}
    with patch.object(httpx.Client, "send", autospec=True, side_effect=httpx.Client.send) as send:
        started = time.perf_counter()
        with holding(thread):
            graph.invoke(State(messages=[]), config, durability="sync")
        return (time.perf_counter() - started) * 1000 / STEPS, send.call_count / STEPS


def main() -> None:
    with ExitStack() as stack:
        file = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "checkpoints")
        sqlite = stack.enter_context(SqliteSaver.from_conn_string(file))
        postgres = stack.enter_context(PostgresSaver.from_conn_string(os.environ["DATABASE_URL"]))
        postgres.setup()
        fencepost = FencepostSaver(stack.enter_context(Client()))
        savers: dict[str, tuple[Any, Holding]] = {
            "SQLite": (sqlite, nullcontext),
            "PostgreSQL": (postgres, nullcontext),
            "Fencepost, held": (fencepost, fencepost.hold),
            "Fencepost, not held": (fencepost, nullcontext),
        }
        # The savers take turns, so that a change in load falls on all. The first round warms up.
        rounds = [{name: measure(*savers[name]) for name in savers} for _ in range(1 + ROUNDS)][1:]

    times = {name: statistics.median(each[name][0] for each in rounds) for name in savers}
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}\n")
    print("| Saver | ms a step | Times SQLite | Times PostgreSQL | HTTP requests a step |")
    print("|---|---|---|---|---|")
    for name, ms in times.items():
        ratios = f"{ms / times['SQLite']:.1f} | {ms / times['PostgreSQL']:.1f}"
        print(f"| {name} | {ms:.1f} | {ratios} | {rounds[-1][name][1]:.2f} |")


if __name__ == "__main__":
    main()
