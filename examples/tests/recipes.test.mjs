// The programs in docs/guides/recipes.md, against the real server.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, describe, test } from "node:test";
import { transformSync } from "esbuild";
import { Client } from "fencepost";
import { eventually } from "../../clients/scenarios/stage.mjs";
import { startServer } from "../../tests/server/serve.mjs";

const page = readFileSync(new URL("../../docs/guides/recipes.md", import.meta.url), "utf8");
const blocks = [...page.matchAll(/```\w+\n(.*?)```/gs)].map((match) => match[1]);
const [cron, pythonLeader, nodeLeader, guardedFile, follower, crawler, ...rest] = blocks;
const [pythonPartitions, nodePartitions, ...untested] = rest;
assert.deepEqual(untested, []);

const { PYTHON } = process.env;
const server = await startServer();
const settings = { FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
const client = new Client({ env: settings });
const scratch = mkdtempSync(join(tmpdir(), "fencepost-recipes-"));
after(async () => {
  await server.stop();
  rmSync(scratch, { recursive: true });
});

/** Starts a program in a process group of its own, which does not outlive the test. */
function start(t, [program, ...args], cwd = scratch) {
  const env = { ...process.env, ...settings, DAY: "monday" };
  const child = spawn(program, args, { cwd, env, detached: true });
  t.after(() => child.exitCode === null && child.signalCode === null && process.kill(-child.pid));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const status = once(child, "exit").then(([code]) => code);
  return { child, status, line: async () => (await lines.next()).value };
}

describe("recipes", { concurrency: true }, () => {
  test("of four machines one fails the cron job, one does it, and two start nothing", async (t) => {
    const job = "echo run >> runs; [ $(wc -l < runs) -gt 1 ]";
    const machines = [1, 2, 3, 4].map(() => start(t, ["sh", "-c", cron, "cron", "sh", "-c", job]));
    const statuses = await Promise.all(machines.map((machine) => machine.status));
    assert.deepEqual(statuses.sort(), [0, 0, 0, 1]);
    assert.equal(readFileSync(join(scratch, "runs"), "utf8"), "run\nrun\n");
  });

  test("a leader releases on SIGTERM", async (t) => {
    const { code } = transformSync(nodeLeader, { loader: "ts", target: "node20" });
    for (const command of [
      [PYTHON, "-c", pythonLeader],
      [process.execPath, "--input-type=module", "--eval", code],
    ]) {
      const leader = start(t, command, import.meta.dirname);
      assert.equal(await leader.line(), "leading");
      leader.child.kill("SIGTERM");
      assert.equal(await leader.status, 143);
      assert.equal((await client.getLease("leader")).status, "released");
    }
  });

  test("a guarded file refuses the old holder before the new one has written", async (t) => {
    const old = start(t, [PYTHON, "-c", guardedFile]);
    assert.equal(await old.line(), "read 0");
    await client.revoke("files/count.txt", (await client.getLease("files/count.txt")).token);
    const next = start(t, [PYTHON, "-c", guardedFile]);
    assert.equal(await next.line(), "read 0");
    const complaint = old.child.stderr.toArray();
    old.child.stdin.end("\n");
    assert.match((await complaint).join(""), /count.txt has a later holder/);
    next.child.stdin.end("\n");
    assert.equal(await next.status, 0);
    assert.equal(readFileSync(join(scratch, "count.txt"), "utf8"), "1");
  });

  test("a crawler visits each page once", async (t) => {
    const crawl = start(t, [PYTHON, "-c", crawler]);
    assert.equal(await crawl.line(), "Worked(completed=4, failed=0, lost=0)");
    assert.deepEqual((await client.getTask("crawl/", "blog")).value, ["about", "post"]);
  });

  test("a worker in Python and one in TypeScript each consume half the partitions", async (t) => {
    const { code } = transformSync(nodePartitions, { loader: "ts", target: "node20" });
    start(t, [PYTHON, "-c", pythonPartitions]);
    start(t, [process.execPath, "--input-type=module", "--eval", code], import.meta.dirname);
    await eventually(async () => {
      const held = await Array.fromAsync(client.listLeases({ prefix: "orders/", status: "held" }));
      const shares = [...Map.groupBy(held, (each) => each.holder).values()];
      if (shares.map((share) => share.length).join() !== "32,32") return false;
      const stored = await Promise.all(shares.map(([each]) => client.get(each.lease, "offset")));
      return stored.every((entry, index) => entry?.holder === shares[index][0].holder);
    });
  });

  test("a follower prints each plan", async (t) => {
    const lease = await client.lease("config");
    t.after(() => lease.detach());
    const following = start(t, ["sh", "-c", follower]);
    for (const plan of ["first", "second"]) {
      await lease.write({ plan });
      assert.equal(await following.line(), `the plan is ${plan}`);
    }
  });
});
