"""Sizes, requests and pruning."""

import operator
import random
from contextvars import Context
from typing import Annotated, Any, TypedDict

import pytest
from fencepost import RefusedError
from fencepost.langgraph import FencepostSaver
from graphs import chain, loop, on, requests
from langgraph.channels import DeltaChannel

MIB = 2**20


class Held(TypedDict):
    left: int
    value: Any


class Growing(TypedDict):
    left: int
    log: Annotated[list, operator.add]


def extend(log, writes):
    return [*log, *(item for write in writes for item in write)]


class Deltas(TypedDict):
    left: int
    log: Annotated[list, DeltaChannel(extend, snapshot_frequency=5)]


@pytest.fixture
def saver(client):
    return FencepostSaver(client)


def size(client, name):
    return sum(len(entry.raw) for entry in client.entries(f"threads/{name}"))


def run(saver, graph, given, name):
    with saver.hold(name, ttl=600) as config:
        return graph.invoke(given, config)


def test_the_largest_value_is_stored_and_a_larger_one_is_refused(saver, name):
    graph, value = chain(saver, Held, a=lambda _: {}), random.randbytes(64 * MIB)
    with saver.hold(name, ttl=600) as config:
        stored = graph.update_state(config, {"value": value}, "a")
        with pytest.raises(RefusedError, match="over the limit"):
            saver.put_writes(stored, [("value", value + b"!")], "task")
    assert graph.get_state(on(name)).values["value"] == value


def test_a_large_checkpoint_appears_all_at_once_or_not_at_all(client, saver, name):
    graph = chain(saver, Held, a=lambda _: {})
    graph.update_state(on(name), {"value": b"old"}, "a")
    old, new, seen = saver.get_tuple(on(name)), random.randbytes(2 * MIB), []
    checkpoint = old.checkpoint | {"id": "z", "channel_values": {"value": new}}

    def latest():
        return Context().run(saver.get, on(name))["channel_values"]["value"]

    def look(request):
        if request.url.path == "/v1/write":
            seen.append(latest())
            if len(seen) == 2:
                raise KeyboardInterrupt

    with requests(look):
        with pytest.raises(KeyboardInterrupt):
            saver.put(old.config, checkpoint, {}, {"value": 9})
        saver.prune([name])
        assert size(client, name) < 2000
        saver.put(old.config, checkpoint, {}, {"value": 9})
    assert len(seen) >= 6 and set(seen) == {b"old"}
    assert latest() == new


def test_a_step_with_more_small_values_than_fit_in_a_request(saver, name):
    graph = chain(saver, a="a")
    config = graph.update_state(on(name), {"log": []}, "a")
    writes = [(f"channel-{n}", random.randbytes(3000)) for n in range(600)]
    saver.put_writes(config, writes, "task")
    assert [each[1:] for each in saver.get_tuple(config).pending_writes] == writes


def test_a_state_with_more_channels_than_fit_in_a_record(saver, name):
    values = {f"channel-{n}": random.randbytes(3000) for n in range(400)}
    graph = chain(saver, TypedDict("Wide", dict.fromkeys(values, bytes)), a=lambda _: {})
    graph.invoke(values, on(name))
    saver.prune([name])
    assert graph.get_state(on(name)).values == values


def test_a_growing_conversation_takes_two_requests_a_step_and_little_room(client, saver, name):
    graph = loop(saver, Growing, lambda _: {"log": [random.randbytes(10_000)]})
    with requests() as sent:
        log = run(saver, graph, {"left": 120}, name)["log"]
    # Apart from the steps: the hold's two, two reads, and three to store the input.
    assert len(sent) == 2 * 120 + 7
    assert graph.get_state(on(name)).values["log"] == log
    # Each checkpoint stored whole would come to 80 times the conversation.
    assert size(client, name) < 8 * 120 * 10_000


def test_resuming_after_1000_steps_takes_the_requests_of_resuming_after_10(saver, name):
    graph, value, counts = loop(saver, Held, lambda _: {}), random.randbytes(20_000), []
    for steps in (10, 1000):
        run(saver, graph, {"left": steps, "value": value}, f"{name}-{steps}")
        with requests() as sent:
            assert run(saver, graph, {"left": 1}, f"{name}-{steps}")["value"] == value
        counts.append(len(sent))
    assert counts == [12, 12]


def test_pruning_frees_the_room_and_the_thread_goes_on(client, saver, name):
    graph = loop(saver, Held, lambda now: {"value": random.Random(now["left"]).randbytes(50_000)})
    with saver.hold(name) as config:
        last = graph.invoke({"left": 5}, config)
        saver.prune([name])
        assert [each.values for each in graph.get_state_history(config)] == [last]
        assert size(client, name) < 75_000
        # These steps make the values again whose parts were just deleted.
        graph.invoke({"left": 5}, config)
    assert len({each.values["value"] for each in graph.get_state_history(on(name))}) == 5
    saver.delete_thread(name)
    assert size(client, name) == 0


def test_a_reader_overtaken_by_pruning_gets_the_new_latest(saver, name):
    graph, overtaken = chain(saver, a="a"), []
    graph.invoke({"log": []}, on(name))

    def overtake(request):
        if request.url.path == "/v1/state" and not overtaken:
            overtaken.append(True)
            Context().run(graph.invoke, {"log": []}, on(name))
            saver.prune([name])

    with requests(overtake):
        assert graph.get_state(on(name)).values["log"] == ["a", "a"]


@pytest.mark.parametrize("steps", [3, 12])
def test_a_delta_channel_is_whole_after_pruning(saver, name, steps):
    graph = loop(saver, Deltas, lambda now: {"log": [now["left"]]})
    log = run(saver, graph, {"left": steps}, name)["log"]
    saver.prune([name])
    assert len(list(saver.list(on(name)))) <= 5
    with requests() as sent:
        assert graph.get_state(on(name)).values["log"] == log == list(range(steps, 0, -1))
    assert len(sent) == 3
