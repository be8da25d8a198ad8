// The comparison is fair only if every contender really writes, and really guards.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Connection } from "../lib/connection.mjs";
import { valueNumber } from "../lib/load.mjs";
import { Servers } from "../lib/servers.mjs";
import { fencepostWriter } from "../lib/writers.mjs";

const servers = new Servers();
after(() => servers.stopAll());

for (const name of ["bare", "durable-object"]) {
  test(`the ${name} baseline refuses a token that is not higher`, async (t) => {
    const connection = new Connection(await servers.baseline(name));
    t.after(() => connection.close());
    await connection.send("PUT", "/", '{"key":"k"}');
    const statuses = [];
    for (const token of [5, 5, 4, 6]) {
      const body = JSON.stringify({ key: "k", token, value: "v" });
      statuses.push((await connection.send("POST", "/", body)).status);
    }
    assert.deepEqual(statuses, [200, 409, 409, 200]);
  });
}

test("a Fencepost write counts while it is stored, and not once it is fenced", async () => {
  const server = await servers.fencepost({ role: "admin" });
  const connection = new Connection(server);
  const write = await fencepostWriter(server, 3);
  assert.equal(await write(), 3);
  const [{ lease, token }] = (await connection.call("/v1/leases")).leases;
  await connection.call("/v1/revoke", { lease, token });
  assert.equal(await write(), 0);
  const { entries } = await connection.call(`/v1/state?lease=${lease}`);
  assert.deepEqual(
    entries.map((entry) => entry.value),
    Array(3).fill(valueNumber(1)),
  );
});
