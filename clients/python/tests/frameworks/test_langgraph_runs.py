"""What LangGraph expects of any checkpointer."""

import asyncio
from contextlib import nullcontext

import pytest
from fencepost import AsyncClient
from fencepost.langgraph import FencepostSaver
from graphs import Log, chain, on, says
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


def test_it_passes_the_conformance_suite(client):
    @checkpointer_test(name="FencepostSaver")
    async def saver():
        yield FencepostSaver(client)

    results = asyncio.run(validate(saver)).results
    assert [failure for each in results.values() for failure in each.failures] == []
    passed = {name for name, each in results.items() if each.passed and each.tests_passed}
    assert passed == {"put", "put_writes", "get_tuple", "list", "delete_thread", "prune"}


def story(saver, thread_id, holding, durability):
    """Interrupts in a subgraph, parallel nodes and time travel. Gives all that a user would see."""

    def ask(_):
        return {"log": [interrupt("first?"), interrupt("second?")]}

    builder = StateGraph(Log)
    builder.add_node("left", says("left")).add_node("right", says("right"))
    builder.add_node("inner", chain(None, think="think", ask=ask)).add_node("end", says("end"))
    builder.add_edge(START, "left").add_edge(START, "right")
    builder.add_edge(["left", "right"], "inner").add_edge("inner", "end")
    graph, config, seen = builder.compile(checkpointer=saver), on(thread_id), []

    def run(given, where=config):
        with holding():
            result = graph.invoke(given, where, durability=durability)
        seen.append((result["log"], [each.value for each in result.get("__interrupt__", ())]))

    run({"log": ["hello"]})
    inner = graph.get_state(config, subgraphs=True).tasks[0].state
    seen.append(inner.values)
    run(Command(resume="one"))
    run(Command(resume="two"))
    past = list(graph.get_state_history(config))[1]
    run(None, past.config)
    with holding():
        branch = graph.update_state(past.config, {"log": ["edited"]}, "inner")
    run(None, branch)
    run({"log": ["again"]}, past.config)
    return seen, [(each.values, each.next) for each in graph.get_state_history(config)]


@pytest.mark.parametrize(
    "held, durability", [(True, "async"), (True, "exit"), (False, "async"), (False, "exit")]
)
def test_a_story_goes_as_with_langgraphs_own_saver(client, name, held, durability):
    saver = FencepostSaver(client)
    holding = (lambda: saver.hold(name)) if held else nullcontext
    expected = story(InMemorySaver(), name, nullcontext, durability)
    assert story(saver, name, holding, durability) == expected
    assert expected[0][0][1] == ["first?"]


@pytest.mark.parametrize("held", [True, False])
def test_an_async_graph_streams_is_resumed_and_travels_in_time(client, name, held):
    saver = FencepostSaver(client)
    graph = chain(saver, a="a", ask=lambda _: {"log": [interrupt("?")]}, b="b")

    async def main():
        async with saver.hold(name) if held else nullcontext():
            async for _ in graph.astream({"log": []}, on(name)):
                await graph.aget_state(on(name))
            first = await graph.ainvoke(Command(resume="yes"), on(name))
            past = [each async for each in graph.aget_state_history(on(name))][1]
            branch = await graph.aupdate_state(past.config, {"log": ["edited"]})
            return first["log"], (await graph.ainvoke(None, branch))["log"]

    assert asyncio.run(main()) == (["a", "yes", "b"], ["a", "yes", "edited", "b"])


def test_any_text_is_a_thread_of_its_own(client, name):
    saver = FencepostSaver(client, prefix=f"{name}/")
    ids = ["a", "a/", "a/b", "a%2F", " a\n", "\u00e9", "e\u0301"]
    graph = chain(saver, a="a")
    with saver.hold("a/"):
        for thread_id in ids:
            with nullcontext() if thread_id == "a/" else saver.hold(thread_id, wait=0):
                assert graph.invoke({"log": [thread_id]}, on(thread_id))["log"] == [thread_id, "a"]
    assert {each.config["configurable"]["thread_id"] for each in saver.list(None)} == set(ids)


def test_mistakes_are_named(client):
    saver = FencepostSaver(client)
    with pytest.raises(ValueError, match="must not be empty"):
        saver.hold("")
    with pytest.raises(TypeError, match="takes a list"):
        saver.prune("thread")
    with pytest.raises(ValueError, match="keep_latest"):
        saver.prune(["thread"], strategy="all")
    with pytest.raises(TypeError, match="fencepost.Client"):
        FencepostSaver(AsyncClient())
