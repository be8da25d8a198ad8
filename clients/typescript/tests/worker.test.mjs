// The client inside a Worker, on workerd.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { build } from "esbuild";
import { eventually, serve, unique } from "./support.mjs";

const directory = mkdtempSync(join(tmpdir(), "fencepost-worker-"));
after(() => rmSync(directory, { recursive: true }));
const outfile = join(directory, "worker.mjs");
const entryPoints = [join(import.meta.dirname, "worker.mjs")];
await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "neutral" });
const { server, client, env } = await serve({ workers: [outfile] });

const ttlMs = 8000;

async function inWorker(run, args) {
  const body = JSON.stringify({ run, env, ttlMs, ...args });
  const response = await fetch(server.workers[0], { method: "POST", body });
  const text = await response.text();
  assert.equal(response.status, 200, text);
  return JSON.parse(text);
}

async function outlivesItsTtl(name) {
  await eventually(async () => {
    const info = await client.getLease(name);
    return info && info.expires_at > info.acquired_at + 2 * ttlMs;
  });
}

async function revoke(name) {
  await client.revoke(name, (await client.getLease(name)).token);
}

describe("in a Worker", { concurrency: true }, () => {
  test("concurrent requests take turns under `await using`", async () => {
    const name = unique();
    const counts = await Promise.all([1, 2, 3, 4].map(() => inWorker("count", { name })));
    assert.deepEqual(
      counts.sort(),
      [1n, 2n, 3n, 4n].map((n) => `${2n ** 64n + n}`),
    );
  });

  test("requests that share a client each hear of their own loss, and outlast each other", async () => {
    const names = [unique(), unique(), unique()];
    const requests = names.map((name) => inWorker("holdUntilLost", { name }));
    for (const name of names) await outlivesItsTtl(name);
    for (const index of [2, 0, 1]) {
      await revoke(names[index]);
      assert.equal(await requests[index], "lease_revoked");
    }
  });

  test("a lease left behind by a finished request is not kept alive by other requests", async () => {
    const [forgotten, name] = [unique(), unique()];
    const request = inWorker("holdUntilLost", { name });
    await inWorker("forget", { name: forgotten });
    await eventually(async () => (await client.getLease(forgotten)).status === "expired");
    await revoke(name);
    assert.equal(await request, "lease_revoked");
  });

  test("the signal fires at the deadline when renewals get no answer", async () => {
    assert.equal(await inWorker("holdUnreachable", { name: unique() }), "deadline_passed");
  });
});
