// Sessions through the official clients, each with the same few members.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { startServer } from "../server/serve.mjs";
import { caller, mint, tools } from "./support.mjs";

async function typescript(server, key, SdkClient, Transport, options) {
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  const transport = new Transport(new URL("/mcp", server.url), { requestInit });
  const client = new SdkClient({ name: "fencepost-tests", version: "1" }, options);
  await client.connect(transport);
  return {
    version: transport.protocolVersion,
    instructions: client.getInstructions(),
    tools: (await client.listTools()).tools,
    call: (name, args) => client.callTool({ name, arguments: args }),
    close: () => client.close(),
  };
}

export async function python(server, key, variable, mode) {
  assert.ok(process.env[variable], `${variable} is not set. Run: npm test -- mcp`);
  const args = [`${import.meta.dirname}/bridge.py`, `${server.url}/mcp`, key, mode];
  const child = spawn(process.env[variable], args, { stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const read = async () => JSON.parse((await lines.next()).value);
  return {
    ...(await read()),
    call(...call) {
      child.stdin.write(`${JSON.stringify(call)}\n`);
      return read();
    },
    async close() {
      child.stdin.end();
      assert.deepEqual(await exit, [0, null]);
    },
  };
}

export const typescript1 = (server, key) => typescript(server, key, ClientV1, TransportV1);

export const typescript2 = (server, key, mode) =>
  typescript(server, key, Client, StreamableHTTPClientTransport, { versionNegotiation: { mode } });

/** A server for one file of tests, its root key's caller, and an agent on the newest client. */
export async function startAgent() {
  const server = await startServer({ probe: true });
  const session = await typescript2(server, (await mint(server, "write", [""])).key, "auto");
  after(async () => {
    await session.close();
    await server.stop();
  });
  return { server, root: caller(server), offered: session.tools, ...tools(session.call) };
}
