// The same stories through each official client, in each generation of the protocol that it speaks.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { after, before, describe, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { startServer } from "../server/serve.mjs";
import { caller, mint, presented, STATELESS, tools, unique } from "./support.mjs";

const HANDSHAKE = "2025-11-25";
const server = await startServer();
after(server.stop);
const url = `${server.url}/mcp`;

async function typescript(key, SdkClient, Transport, options) {
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  const transport = new Transport(new URL(url), { requestInit });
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

async function python(key, variable, mode) {
  assert.ok(process.env[variable], `${variable} is not set. Run: npm test -- mcp`);
  const args = [`${import.meta.dirname}/bridge.py`, url, key, mode];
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

const typescript2 = (key, mode) =>
  typescript(key, Client, StreamableHTTPClientTransport, { versionNegotiation: { mode } });

for (const [sdk, version, connect] of [
  ["TypeScript SDK 2", STATELESS, (key) => typescript2(key, "auto")],
  ["TypeScript SDK 2", HANDSHAKE, (key) => typescript2(key, "legacy")],
  ["TypeScript SDK 1", HANDSHAKE, (key) => typescript(key, ClientV1, TransportV1)],
  ["Python SDK 2", STATELESS, (key) => python(key, "MCP_PYTHON_2", "auto")],
  ["Python SDK 2", HANDSHAKE, (key) => python(key, "MCP_PYTHON_2", "legacy")],
  ["Python SDK 1", HANDSHAKE, (key) => python(key, "MCP_PYTHON_1", "v1")],
]) {
  describe(`${sdk}, revision ${version}`, () => {
    let session;
    before(async () => {
      session = await connect((await mint(server, "write", [""])).key);
    });
    after(() => session.close());
    const { result, ok, refused, acquire } = tools((name, args) => session.call(name, args));

    test("agrees on the revision, and gets the instructions and the tools", () => {
      assert.equal(session.version, version);
      assert.match(session.instructions, /15 minutes/);
      assert.equal(session.tools.length, 7);
    });

    test("claims a task, works on it and completes it", async () => {
      const args = { leases: [unique("task")], holder: "a" };
      const grant = presented(await ok("claim_lease", { ...args, secret: unique("s") }));
      await ok("write_state", { ...grant, seq: 1, set: { notes: ["é", { done: true }] } });
      await ok("renew_lease", grant);
      await ok("release_lease", { ...grant, complete: true });
      const { value } = await ok("read_state", { lease: grant.lease, key: "notes" });
      assert.deepEqual(value, ["é", { done: true }]);
      await refused("all_completed", "claim_lease", { ...args, secret: unique("s") });
    });

    test("takes its lease back after losing its context, which fences its old self", async () => {
      const holder = unique("agent");
      const old = presented(await acquire({ holder }));
      const [{ lease }] = (await ok("list_leases", { holder, status: "held" })).leases;
      const grant = presented(await acquire({ lease, holder, takeover: true }));
      await ok("write_state", { ...grant, seq: 1, set: { by: "new" } });
      await refused("stale_token", "write_state", { ...old, seq: 1, set: { by: "old" } });
      assert.equal((await ok("read_state", { lease, key: "by" })).value, "new");
    });

    test("reads a stored value that strict parsers refuse", async () => {
      const grant = await acquire();
      const set = { k: "\ud800" };
      await caller(server).http("POST", "/v1/write", { ...presented(grant), set });
      const { content } = await result("read_state", { lease: grant.lease, key: "k" });
      assert.equal(JSON.parse(content[0].text).value, set.k);
    });
  });
}
