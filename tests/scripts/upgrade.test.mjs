// What an upgrade does to a database, and to the clients that are at work meanwhile.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../clients/typescript/dist/index.js";
import { readMigrations } from "../server/project.mjs";
import { startServer } from "../server/serve.mjs";
import { Cloudflare } from "./cloudflare.mjs";
import { eventually, Project } from "./project.mjs";

const TERMS = { ttlMs: 30_000 };
/** Enough state for the copy that precedes the migrations to take two steps. */
const OLD_KEYS = 25_000;
const OLD_STATE = `
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${OLD_KEYS})
  INSERT INTO state SELECT 'archive', i, 1, 1, '', 0, 'old', 0, i FROM n`;

/** One address for clients. `cut` ends the open connections, as an upload may. */
async function frontDoor(t, target) {
  const sockets = new Set();
  const server = net.createServer((caller) => {
    const worker = net.connect(new URL(target).port, "127.0.0.1");
    sockets.add(caller.pipe(worker).pipe(caller));
    caller.on("error", () => {}).on("close", () => worker.destroy());
    worker.on("error", () => {}).on("close", () => caller.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  t.after(() => cut() ?? server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, cut };
}

test("a deploy copies the first release's state in steps, uploads, and then migrates", async (t) => {
  const server = await startServer({ migrate: false });
  t.after(server.stop);
  await server.migrate(readMigrations().slice(0, 1));
  const query = async (sql) => (await server.sql(sql)).results;
  await query(OLD_STATE);
  const cloudflare = await Cloudflare.for(t);
  // wrangler.toml names another database, as after an upgrade that has replaced the file.
  const database = cloudflare.addDatabase("chosen", query);
  cloudflare.addWorker("fencepost", database, { ADMIN_KEY: "set" });
  let steps = 0;
  cloudflare.onQuery = (sql) => {
    if (sql.includes("state_step")) steps++;
  };

  await Project.for(t).npm(["run", "deploy"], cloudflare.env).succeeds();
  assert.deepEqual([steps, ...cloudflare.changes], [2, "upload fencepost", "migrate chosen"]);
  assert.equal(cloudflare.databaseOf("fencepost"), "chosen");
  const kept = "SELECT count(*) AS n FROM state WHERE lease = 'archive' AND value = key";
  assert.deepEqual(await query(kept), [{ n: OLD_KEYS }]);
  assert.equal((await new Client(server).get("archive", "24999")).value, 24_999);
});

test("earlier waits are ended after the upload, and a failed migration leaves the schema whole", async (t) => {
  const server = await startServer({ migrate: false });
  t.after(server.stop);
  const query = async (sql) => (await server.sql(sql)).results;
  await server.migrate(readMigrations().slice(0, 6));
  const cloudflare = await Cloudflare.for(t);
  cloudflare.addWorker("fencepost", cloudflare.addDatabase("fencepost", query), {
    ADMIN_KEY: "set",
  });
  const readKeys = () => query("SELECT * FROM live_keys").then(() => "read", String);
  const seen = [];
  cloudflare.onQuery = async (sql) => {
    if (sql.includes("CREATE TABLE upkeep")) throw new Error("The migration took too long");
    if (sql.includes("CREATE VIEW live_keys"))
      seen.push([[...cloudflare.changes], await readKeys()]);
  };

  const output = await Project.for(t).npm(["run", "deploy"], cloudflare.env).fails();
  assert.match(output, /took too long[\s\S]*is not migrated.*run the deploy again/);
  const [before, during] = seen;
  assert.deepEqual(before, [["upload fencepost"], "read"]);
  // The words that an earlier Worker retries, and none of those that it takes as final.
  assert.match(during[1], /transient issue/);
  assert.doesNotMatch(during[1], /no such (table|column)/);
  assert.equal(await readKeys(), "read");
});

test("through a migration and an upload, holders keep their leases and waiters their order", async (t) => {
  const server = await startServer();
  t.after(server.stop);
  const { url, cut } = await frontDoor(t, server.url);
  const { key } = server;
  const failures = [];
  async function watchedFetch(...request) {
    const answer = await fetch(...request);
    if (answer.status >= 500) failures.push(await answer.clone().text());
    return answer;
  }
  const connect = (holder) => new Client({ url, key, holder, fetch: watchedFetch });
  const client = connect("test");

  const stop = new AbortController();
  t.after(() => stop.abort());
  /** Repeats a step until the test says stop, and counts how often it was done. */
  function repeat(step) {
    const loop = { count: 0 };
    loop.done = (async () => {
      for (; !stop.signal.aborted; loop.count++) await step(loop.count).then(() => sleep(100));
    })().catch((error) => failures.push(error));
    return loop;
  }

  const held = await Promise.all(["a", "b", "c"].map((name) => connect(name).lease(name, TERMS)));
  const writers = held.map((lease) => repeat((n) => lease.write({ [`key-${n}`]: n })));
  const rivals = ["x", "y", "z"].map(connect).map((rival) =>
    repeat(async () => {
      const lease = await rival.lease("counter", TERMS);
      const total = (await lease.get("total"))?.value ?? 0;
      await lease.write({ total: total + 1 }, { then: "release" });
    }),
  );
  const gate = await client.lease("gate", TERMS);
  const served = [];
  const waiters = [];
  for (const name of ["first", "second"]) {
    const waiting = connect(name).lease("gate", { ...TERMS, signal: stop.signal });
    const place = waiters.push(waiting.then((lease) => served.push(name) && lease.release()));
    await eventually("a waiter", async () => (await client.getLease("gate")).waiters === place);
  }

  async function everyoneGoesOn() {
    const loops = [...writers, ...rivals];
    const goals = loops.map(({ count }) => count + 5);
    await eventually("progress", () => {
      assert.deepEqual(failures, []);
      return loops.every(({ count }, index) => count >= goals[index]);
    });
  }
  await everyoneGoesOn();
  await server.migrate([{ name: "next", sql: "CREATE TABLE next_release (id INTEGER);" }]);
  await everyoneGoesOn();
  cut();
  await everyoneGoesOn();

  await gate.release();
  await Promise.all(waiters);
  assert.deepEqual(served, ["first", "second"]);
  stop.abort();
  await Promise.all([...writers, ...rivals].map(({ done }) => done));
  assert.deepEqual(failures, []);

  for (const [index, lease] of held.entries()) {
    await client.check(lease.name, lease.token);
    const entries = await Array.fromAsync(lease.entries());
    const values = entries.map(({ value }) => value).sort((a, b) => a - b);
    assert.deepEqual(values, [...Array(writers[index].count).keys()]);
    await lease.release();
  }
  const increments = rivals.reduce((sum, { count }) => sum + count, 0);
  assert.equal((await client.get("counter", "total")).value, increments);
});
