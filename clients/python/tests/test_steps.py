import asyncio

import pytest
from fencepost import AsyncClient, FencedError, Worked


@pytest.fixture
def queue(client, name):
    client.enqueue(f"{name}/", [{"id": 1, "with": [name]}])
    return f"{name}/"


def test_a_step_that_suspends_unwinds_its_handler_quietly_and_runs_again(client, queue, caplog):
    calls = []

    def handle(task):
        def draft():
            calls.append("draft")
            return task.suspend(delay=0) if len(calls) == 2 else "text"

        plan = task.step("plan", lambda: calls.append("plan") or (1, 2))
        assert plan == [1, 2]
        return [task.step("draft", draft), task.attempt]

    assert client.work(queue, handle, until_drained=True) == Worked(1, 0, 0)
    assert client.wait_result(queue, 1) == ["text", 1]
    assert calls == ["plan", "draft", "draft"]
    assert not caplog.records


def test_a_name_serves_one_step_which_may_be_tried_again(client, queue, name):
    with client.claim_task(queue) as task:
        with pytest.raises(ZeroDivisionError):
            task.step("a", lambda: 1 / 0)
        assert task.step("a", lambda: 1) == 1
        with pytest.raises(ValueError, match="already has a step 'a'"):
            task.step("a", lambda: 2)
    with pytest.raises(FencedError):
        task.step("b", pytest.fail)
    assert client.get_task(queue, 1).with_ == [name]


def test_a_step_whose_result_is_not_json_fails_the_task_for_good(client, queue):
    worked = client.work(queue, lambda task: task.step("a", set), until_drained=True)
    assert worked == Worked(0, 1, 0)
    assert "the step 'a' is not JSON" in client.get_task(queue, 1).last_error


def test_async_steps_run_side_by_side(queue):
    async def main():
        async with AsyncClient() as client, client.claim_task(queue) as task:
            started = asyncio.Event()
            return await asyncio.gather(task.step("a", started.wait), task.step("b", started.set))

    assert asyncio.run(main()) == [True, None]
