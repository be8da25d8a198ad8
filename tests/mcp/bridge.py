"""Drives the official Python client for sdks.test.mjs: `bridge.py URL KEY MODE`.

Prints the session's first facts, then one result for each tool call on standard input.
MODE is `auto` or `legacy` for the SDK's version 2, and `v1` for its version 1.
"""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

from mcp.client.session import ClientSession
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def version_1(url, options):
    import httpx

    async with (
        httpx.AsyncClient(**options) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        greeting = await session.initialize()
        yield session, greeting.protocolVersion, greeting.instructions


@asynccontextmanager
async def version_2(url, options, mode):
    import httpx2
    from mcp.client import Client

    async with (
        httpx2.AsyncClient(**options) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client, client.protocol_version, client.instructions


def wire(model):
    return model.model_dump(mode="json", by_alias=True)


async def main(url, key, mode):
    options = {"headers": {"Authorization": f"Bearer {key}"}, "timeout": 120, "trust_env": False}
    connection = version_1(url, options) if mode == "v1" else version_2(url, options, mode)
    async with connection as (client, version, instructions):
        tools = wire(await client.list_tools())["tools"]
        facts = {"version": version, "instructions": instructions, "tools": tools}
        print(json.dumps(facts), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(wire(await client.call_tool(*json.loads(line)))), flush=True)


asyncio.run(main(*sys.argv[1:]))
