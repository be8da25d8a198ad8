import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "./support.mjs";

const { client } = await serve();

test("kept values are read back newest first", async () => {
  const leases = await client.leaseAll(["config"]);
  const lease = leases.get("config");
  await lease.write({ k: 1 });
  await lease.write({ k: 2 }, { keep: 3 });
  await client.commit([{ lease, values: { k: 3 }, keep: 3 }]);
  await leases.write({ config: { k: 4 } }, { keep: 3 });
  const shown = await Array.fromAsync(lease.versions("k"), (it) => `${it.raw} ${it.kept}`);
  assert.deepEqual(shown, ["4 undefined", "3 true", "2 true", "1 true"]);
  await lease.write({ k: 5 }, { keep: 0, then: "release" });
  assert.deepEqual(await Array.fromAsync(client.versions("config", "k"), (it) => it.value), [5]);
});

test("lists go backwards and give sizes", async () => {
  const [lease, reverse] = [await client.lease("board"), true];
  await lease.write({ a: 1, b: "é" }, { then: "release" });
  const keys = await Array.fromAsync(client.entries("board", "", { reverse }), (it) => it.key);
  assert.deepEqual(keys, ["b", "a"]);
  assert.deepEqual(await Array.fromAsync(lease.sizes("", { reverse }), (it) => it.size), [4, 1]);
});

test("erase takes as many steps as it needs, and no slip for an age", async () => {
  const [wide, held] = [await client.lease("threads/wide"), await client.lease("threads/held")];
  for (let start = 0; start < 2500; start += 500) {
    await wide.write(Object.fromEntries(Array.from({ length: 500 }, (_, n) => [start + n, n])));
  }
  await wide.release();
  await held.write({ k: 1 });
  for (const slip of ["60000", '{"olderThan": 60000}']) {
    await assert.rejects(client.erase("threads/", JSON.parse(slip)), /olderThanMs/);
  }
  assert.equal((await client.erase("threads/", { olderThanMs: 3_600_000 })).kept, 2);
  assert.deepEqual(await client.erase("threads/"), { changed: 1, kept: 1, more: false });
  await held.release();
});
