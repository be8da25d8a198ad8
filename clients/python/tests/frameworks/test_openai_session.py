"""The Session, under the SDK's own Runner with a scripted model."""

import asyncio
import random
from contextlib import nullcontext

import pytest
from agents import Agent, Runner, SessionSettings, SQLiteSession, function_tool
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message, function_call
from fencepost import FencedError, HeldError
from fencepost.openai_agents import FencepostSession
from graphs import requests


@pytest.fixture
def session(client, name):
    return FencepostSession(name, client)


@pytest.fixture
def other(client, name):
    return FencepostSession(name, client)


def answering(text, tool=None):
    """An agent that calls `tool`, if it has one, and then says `text`."""
    calls = [[function_call("tool", {}, call_id="call")]] if tool else []
    tools = [function_tool(tool, name_override="tool", failure_error_function=None)] if tool else []
    model = ScriptedModel([*calls, [assistant_message(text, item_id=text)]])
    return Agent(name="assistant", model=model, tools=tools)


def said(session):
    contents = [item["content"] for item in asyncio.run(session.get_items()) if "content" in item]
    return [each if isinstance(each, str) else each[0]["text"] for each in contents]


def items(*texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize("held", [True, False])
def test_a_conversation_goes_as_with_the_sdks_own_session(session, held):
    async def talk(session, holding):
        async with holding():
            await Runner.run(answering("one", lambda: "looked up"), "first", session=session)
        async with holding():
            async for _ in Runner.run_streamed(
                answering("two"), "next", session=session
            ).stream_events():
                pass
        popped = await session.pop_item()
        agent = answering("three")
        await Runner.run(agent, "again", session=session)
        return popped, agent.model.last_call.input, await session.get_items(2)

    assert isinstance(session, Session)
    expected = asyncio.run(talk(SQLiteSession("own"), nullcontext))
    assert asyncio.run(talk(session, session.hold if held else nullcontext)) == expected
    assert said(session) == ["first", "one", "next", "again", "three"]


def test_runs_that_hold_take_turns(session, other):
    async def turn(session, text):
        async with session.hold():
            await Runner.run(answering(text.upper()), text, session=session)

    async def main():
        await asyncio.gather(turn(session, "a"), turn(other, "b"), turn(session, "c"))

    asyncio.run(main())
    turns = said(session)
    assert sorted(zip(turns[::2], turns[1::2], strict=True)) == [("a", "A"), ("b", "B"), ("c", "C")]


def test_a_held_session_is_busy(client, session, name):
    with client.lease(f"sessions/{name}"):
        with pytest.raises(HeldError), session.hold(wait=0):
            pass
        with pytest.raises(HeldError):
            asyncio.run(Runner.run(answering("no"), "hello", session=session))
    assert said(session) == []


@pytest.mark.parametrize("held", [True, False])
def test_an_overtaken_run_is_fenced(client, session, other, name, held):
    async def overtake():
        if held:
            client.revoke(f"sessions/{name}", client.get_lease(f"sessions/{name}").token)
        async with other.hold():
            await Runner.run(answering("fresh"), "second", session=other)

    async def main():
        async with session.hold() if held else nullcontext():
            await Runner.run(answering("stale", overtake), "first", session=session)

    with pytest.raises(FencedError, match="stale_token" if held else "stale_read"):
        asyncio.run(main())
    assert said(session) == ["first", "second", "fresh"]


def test_many_and_large_items_appear_all_at_once(client, session, other, name):
    texts, seen = [*map(str, range(1100)), random.randbytes(2**20).hex()], []

    def look(request):
        if request.url.path == "/v1/write":
            seen.append(said(other))

    asyncio.run(session.add_items(items("old")))
    with requests(look):
        asyncio.run(session.add_items(items(*texts)))
    assert len(seen) > 3 and all(each == ["old"] for each in seen)
    assert said(session) == ["old", *texts]
    assert [asyncio.run(session.pop_item())] == items(texts[-1])
    assert list(client.entries(f"sessions/{name}", "part/")) == []
    asyncio.run(session.clear_session())
    assert list(client.entries(f"sessions/{name}")) == []
    assert asyncio.run(session.pop_item()) is None


def test_limits(client, name):
    session = FencepostSession(name, client, session_settings=SessionSettings(limit=2))
    asyncio.run(session.add_items(items("a", "b", "c")))
    found = [asyncio.run(session.get_items(limit)) for limit in (None, 0, -1, 1, 9)]
    assert found == [items("b", "c"), [], [], items("c"), items("a", "b", "c")]
