import asyncio
import signal
import subprocess
import sys

import pytest
from fencepost import AsyncClient, RefusedError, Worked

INTERRUPTED = """
import sys
from fencepost import Client

def handle(task):
    print("started", flush=True)
    return input()

with Client() as client:
    client.work(sys.argv[1], handle)
"""


@pytest.fixture
def queue(name):
    return f"{name}/"


def test_ctrl_c_lets_the_running_handler_finish_and_then_goes_on(client, queue):
    client.enqueue(queue, [{"id": "first"}])
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED, queue], text=True, **pipes) as worker:
        assert worker.stdout.readline() == "started\n"
        worker.send_signal(signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            worker.wait(1)
        assert "KeyboardInterrupt" in worker.communicate("done\n", timeout=120)[1]
    assert [task.value for task in client.results(queue)] == ["done"]


def test_whatever_a_handler_raises_or_cannot_store_fails_its_task(client, queue, caplog):
    handlers = {"exit": lambda: sys.exit("half a pair: \ud800"), "set": set}
    client.enqueue(queue, [{"id": each, "max_attempts": 1} for each in handlers])
    worked = client.work(queue, lambda task: handlers[task.id](), until_drained=True)
    assert worked == Worked(completed=0, failed=2, lost=0)
    assert [task.last_error for task in client.list_tasks(queue)] == [
        "SystemExit: half a pair: ?",
        "TypeError: Object of type set is not JSON serializable",
    ]
    assert [record.exc_info[0] for record in caplog.records] == [SystemExit, TypeError]


def test_a_worker_that_could_not_work_claims_nothing(client, queue):
    client.enqueue(queue, [{"id": 1}])
    with pytest.raises(TypeError, match="AsyncClient"):
        client.work(queue, asyncio.sleep)
    with pytest.raises(ValueError, match="concurrency"):
        client.work(queue, print, concurrency=0)
    assert client.get_task(queue, 1).holder is None


def test_errors_name_durations_as_they_were_given(client, queue):
    with pytest.raises(RefusedError, match="`retry_ms` .* 31622400000"):
        client.enqueue(queue, [{"id": 1, "retry_ms": -1}])
    client.enqueue(queue, [{"id": 1}])
    with pytest.raises(RefusedError, match="`retry` is in seconds"):
        client.claim_task(queue).fail("e", retry=-1)


def test_cancelling_a_worker_hands_its_tasks_back_but_a_handlers_own_cancellation_fails(
    client, queue
):
    client.enqueue(queue, [{"id": "cancels", "max_attempts": 1}, {"id": "waits"}])

    async def main():
        waiting = asyncio.Event()

        async def handle(task):
            if task.id == "cancels":
                raise asyncio.CancelledError
            waiting.set()
            await asyncio.Future()

        async with AsyncClient() as async_client:
            worker = asyncio.create_task(async_client.work(queue, handle))
            await waiting.wait()
            worker.cancel()
            with pytest.raises(asyncio.CancelledError):
                await worker
            return [(task.status, task.attempt) for task in client.list_tasks(queue)]

    assert asyncio.run(main()) == [("failed", 1), ("ready", 0)]
