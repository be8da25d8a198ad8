// The same stories through each official client, in each generation of the protocol that it speaks.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { startServer } from "../server/serve.mjs";
import { python, typescript1, typescript2 } from "./sdks.mjs";
import { caller, mint, presented, STATELESS, tools, unique } from "./support.mjs";

const HANDSHAKE = "2025-11-25";
const server = await startServer();
after(server.stop);

for (const [sdk, version, connect] of [
  ["TypeScript SDK 2", STATELESS, (key) => typescript2(server, key, "auto")],
  ["TypeScript SDK 2", HANDSHAKE, (key) => typescript2(server, key, "legacy")],
  ["TypeScript SDK 1", HANDSHAKE, (key) => typescript1(server, key)],
  ["Python SDK 2", STATELESS, (key) => python(server, key, "MCP_PYTHON_2", "auto")],
  ["Python SDK 2", HANDSHAKE, (key) => python(server, key, "MCP_PYTHON_2", "legacy")],
  ["Python SDK 1", HANDSHAKE, (key) => python(server, key, "MCP_PYTHON_1", "v1")],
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
      assert.equal(session.tools.length, 13);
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

    test("adds a task, fails it once, finishes it and reads its result", async () => {
      const queue = `${unique("queue")}/`;
      const claim = () =>
        ok("claim_task", { queue, holder: "a", secret: unique("s"), wait_ms: 30_000 });
      await ok("add_tasks", { queue, tasks: [{ id: "1", payload: { page: "é" } }] });
      const first = presented(await claim());
      await ok("write_state", { ...first, seq: 1, set: { line: 7 } });
      await ok("finish_task", { ...first, error: "timed out" });
      const { task, state, ...second } = await claim();
      assert.deepEqual(
        [task.payload, task.last_error, state],
        [{ page: "é" }, "timed out", { line: 7 }],
      );
      await ok("finish_task", { ...presented(second), result: { words: 3 } });
      const [{ status, value }] = (await ok("list_tasks", { queue })).tasks;
      assert.deepEqual([status, value], ["completed", { words: 3 }]);
    });

    test("resumes in one call", async () => {
      const holder = unique("agent");
      const { lease } = await acquire({ holder });
      const [grant] = (await ok("resume", { holder, secret: unique("s") })).grants;
      assert.equal((await ok("renew_lease", presented(grant))).lease, lease);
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
