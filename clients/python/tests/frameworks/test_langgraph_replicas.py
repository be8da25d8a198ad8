"""Two runs on one thread."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context

import pytest
from fencepost import Client, FencedError, HeldError
from fencepost.langgraph import FencepostSaver
from graphs import chain, on
from langgraph.types import Command, interrupt


@pytest.fixture
def saver(client):
    return FencepostSaver(client)


@pytest.fixture(params=["another replica", "the same saver"])
def other(request, saver):
    with Client() as client:
        yield saver if request.param == "the same saver" else FencepostSaver(client)


def elsewhere(function, *args):
    """Runs as another request would, which shares no context with the caller."""
    return Context().run(function, *args)


def held_run(saver, graph, given, name):
    with saver.hold(name) as config:
        return graph.invoke(given, config)


def stored(client, name):
    return {entry.key: entry.raw for entry in client.entries(f"threads/{name}")}


def after_its_read(saver, monkeypatch, action):
    """Does `action` between a run's read of the thread and its first write."""
    read = saver.get_tuple

    def pause(config):
        found = read(config)
        monkeypatch.setattr(saver, "get_tuple", read)
        elsewhere(action)
        return found

    monkeypatch.setattr(saver, "get_tuple", pause)


def test_a_held_thread_is_busy_for_holds_and_writes(client, saver, other, name):
    graph = chain(other, a="a")
    with saver.hold(name) as config:
        chain(saver, a="a").invoke({"log": []}, config)
        before = stored(client, name)
        for attempt in [
            lambda: other.hold(name, wait=0).__enter__(),
            lambda: graph.invoke({"log": []}, on(name)),
            lambda: graph.update_state(on(name), {"log": ["x"]}),
            lambda: other.delete_thread(name),
        ]:
            with pytest.raises(HeldError):
                elsewhere(attempt)
        assert stored(client, name) == before


def test_a_second_replica_waits_its_turn(client, saver, other, name, eventually):
    with ThreadPoolExecutor() as pool, saver.hold(name) as config:
        second = pool.submit(held_run, other, chain(other, a="second"), {"log": []}, name)
        eventually(lambda: client.get_lease(f"threads/{name}").waiters)
        chain(saver, a="first").invoke({"log": []}, config)
    assert second.result()["log"] == ["first", "second"]


def test_a_fenced_run_stores_nothing_more_and_stops(client, saver, other, name):
    ran, left = [], []

    def overtaken(_):
        lease = client.get_lease(f"threads/{name}")
        client.revoke(lease.lease, lease.token)
        elsewhere(held_run, other, chain(other, a="a", b="b", c="c"), None, name)
        left.append(stored(client, name))
        return {"log": ["stale"]}

    graph = chain(saver, a="a", b=overtaken, c=lambda _: ran.append("c"))
    with pytest.raises(FencedError), saver.hold(name) as config:
        graph.invoke({"log": []}, config, durability="sync")
    assert (ran, [stored(client, name)]) == ([], left)
    assert graph.get_state(on(name)).values["log"] == ["a", "b", "c"]


def test_no_step_starts_after_the_hold_has_run_out(saver, name):
    ran = []
    graph = chain(saver, a=lambda _: time.sleep(1.1), b=lambda _: ran.append("b"))
    with pytest.raises(FencedError, match="max_hold"), saver.hold(name, max_hold=1) as config:
        graph.invoke({"log": []}, config)
    assert ran == []


@pytest.mark.parametrize("earlier", [[], ["earlier"]], ids=["new", "begun"])
@pytest.mark.parametrize("rival_holds", [True, False])
def test_a_run_outside_a_hold_cannot_fork_the_thread(
    client, saver, other, name, monkeypatch, earlier, rival_holds
):
    # This subgraph keeps its memory from run to run, so a stale run could add to that too.
    graph, rival, left = chain(saver, a=chain(True, a="stale")), chain(other, a="rival"), []
    for text in earlier:
        chain(saver, a=text).invoke({"log": []}, on(name))

    def overtake():
        if rival_holds:
            held_run(other, rival, {"log": []}, name)
        else:
            rival.invoke({"log": []}, on(name))
        left.append(stored(client, name))

    after_its_read(saver, monkeypatch, overtake)
    with pytest.raises(FencedError, match="stale_read"):
        graph.invoke({"log": []}, on(name))
    assert [stored(client, name)] == left
    assert rival.invoke({"log": []}, on(name))["log"] == [*earlier, "rival", "rival"]


def test_a_late_answer_does_not_replace_the_holders(saver, other, name, monkeypatch):
    def ask(_):
        return {"log": [interrupt("first?"), interrupt("second?")]}

    graph, rival = chain(saver, ask=ask), chain(other, ask=ask)
    graph.invoke({"log": []}, on(name))
    after_its_read(saver, monkeypatch, lambda: held_run(other, rival, Command(resume="a"), name))
    with pytest.raises(FencedError, match="stale_read"):
        graph.invoke(Command(resume="late"), on(name))
    assert graph.invoke(Command(resume="b"), on(name))["log"] == ["a", "b"]


def test_two_runs_in_one_hold_cannot_fork_the_thread(saver, name, monkeypatch):
    graph = chain(saver, a="a")
    with saver.hold(name) as config:
        after_its_read(saver, monkeypatch, lambda: graph.invoke({"log": ["won"]}, config))
        with pytest.raises(FencedError, match="stale_read"):
            graph.invoke({"log": ["lost"]}, config)
    assert graph.get_state(on(name)).values["log"] == ["won", "a"]


def test_a_hold_lasts_through_a_generator_that_changes_context(client, saver, name):
    """As when a web framework streams a response from its pool of threads."""
    graph = chain(saver, a="a", b=chain(None, b="b"), c="c")

    def respond():
        with saver.hold(name) as config:
            yield from graph.stream({"log": []}, config)

    chunks = respond()
    assert len(list(iter(lambda: elsewhere(next, chunks, None), None))) == 3
    assert client.get_lease(f"threads/{name}").status == "released"


def test_more_async_waiters_than_the_loop_has_threads_all_get_a_turn(saver, name):
    graph = chain(saver, a="a")

    async def turn():
        async with saver.hold(name) as config:
            await graph.ainvoke({"log": []}, config)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
        await asyncio.gather(*(turn() for _ in range(4)))

    asyncio.run(main())
    assert graph.get_state(on(name)).values["log"] == ["a"] * 4


def test_a_cancelled_waiter_does_not_keep_the_thread(client, saver, name, eventually):
    async def main():
        waiter = asyncio.create_task(saver.hold(name, ttl=600).__aenter__())
        await asyncio.to_thread(eventually, lambda: client.get_lease(f"threads/{name}").waiters)
        waiter.cancel()
        await asyncio.wait([waiter])

    with saver.hold(name):
        asyncio.run(main())
    with saver.hold(name, wait=120):
        assert client.get_lease(f"threads/{name}").waiters == 0
