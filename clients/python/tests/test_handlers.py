"""However a handler ends, its attempt is counted, its cause is kept and its slot is freed."""

import asyncio
import subprocess
import sys
import threading
import time
from contextvars import ContextVar

import pytest
from fencepost import AsyncClient, Worked

TERMINATED = """
import asyncio, signal, sys, time
from fencepost import AsyncClient, Client

def handle(task):
    signal.raise_signal(signal.SIGTERM)  # It reaches this thread, which may not be the main one.
    time.sleep(0.5)

if sys.argv[2] == "threads":
    Client().work(sys.argv[1], handle)
else:
    asyncio.run(AsyncClient().work(sys.argv[1], handle))
"""

either = pytest.mark.parametrize("kind", ["threads", "asyncio"])


@pytest.fixture
def drain(client, name):
    """Adds a task for each handler, and drains the queue."""

    def run(kind, handlers, max_attempts=1, **options):
        queue = f"{name}/"
        fields = {"max_attempts": max_attempts, "retry_ms": 1}
        client.enqueue(queue, [{"id": each, **fields} for each in handlers])
        arguments = (queue, lambda task: handlers[task.id](task))

        async def main():
            async with AsyncClient() as other:
                return await other.work(*arguments, until_drained=True, **options)

        if kind == "threads":
            worked = client.work(*arguments, until_drained=True, **options)
        else:
            worked = asyncio.run(main())
        return worked, {task.id: task for task in client.list_tasks(queue, key="result")}

    return run


@either
def test_the_causes_of_an_error_are_kept(drain, kind):
    def chained(_):
        raise RuntimeError("é" * 9000) from ConnectionRefusedError("port 5432")

    _, tasks = drain(kind, {"chained": chained, "exit": lambda _: sys.exit(2)})
    assert tasks["chained"].last_error.endswith("é\nCaused by: ConnectionRefusedError: port 5432")
    assert tasks["exit"].last_error == "SystemExit: 2"


@either
def test_a_result_that_can_never_be_stored_is_a_final_failure(drain, kind):
    large = "x" * 5_000_000
    handlers = {
        "large": lambda _: large,
        "nan": lambda _: float("nan"),
        "written": lambda task: task.write({"large": large}),
    }
    worked, tasks = drain(kind, handlers, max_attempts=5)
    assert worked == Worked(completed=0, failed=3, lost=0)
    assert "too_large" in tasks["large"].last_error


@either
def test_a_hung_handler_is_left_behind_at_max_hold(drain, kind):
    over = threading.Event()

    async def sleep(_):
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            over.set()
            return "half"

    hung = sleep if kind == "asyncio" else lambda _: over.wait(60)
    worked, tasks = drain(kind, {"hung": hung, "next": lambda _: over.is_set()}, max_hold=2)
    over.set()
    assert worked == Worked(completed=1, failed=0, lost=1)
    assert "max_hold" in tasks["hung"].last_error
    assert tasks["next"].value == (kind == "asyncio")


def test_handlers_that_block_the_event_loop_lose_nothing(drain):
    async def block(_):
        await asyncio.sleep(0.05)
        time.sleep(1)

    worked, _ = drain("asyncio", dict.fromkeys("abcdefgh", block), concurrency=8, ttl=6)
    assert worked == Worked(completed=8, failed=0, lost=0)


@either
def test_each_task_starts_from_the_callers_context(drain, kind):
    tenant = ContextVar("tenant", default="unset")
    tenant.set("the caller's")

    def handle(task):
        seen = tenant.get()
        tenant.set(task.id)
        return seen

    _, tasks = drain(kind, dict.fromkeys("abc", handle))
    assert [task.value for task in tasks.values()] == ["the caller's"] * 3


def test_a_handlers_own_with_block_does_not_hand_its_task_back(drain):
    results = iter([1])

    def handle(task):
        with task:
            result = next(results, None)
        return result or task.fail("It ran again.", final=True)

    assert drain("threads", {"scoped": handle})[1]["scoped"].value == 1


@either
def test_sigterm_lets_the_running_handler_finish(client, name, kind):
    client.enqueue(f"{name}/", [{"id": 1}, {"id": 2}])
    ended = subprocess.run([sys.executable, "-c", TERMINATED, f"{name}/", kind], timeout=120)
    assert ended.returncode == 143
    assert [task.status for task in client.list_tasks(f"{name}/")] == ["completed", "ready"]
