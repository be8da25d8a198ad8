// `npm run deploy` over the earlier release, while that release's clients work. The stand-in for
// Cloudflare runs wrangler's SQL on local D1, and an upload moves the traffic to the new Worker.
// FENCEPOST_TEST_RELEASE is the directory of the release's bundle.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { RELEASE } from "../../scripts/lib/release.mjs";
import { startServer } from "../server/serve.mjs";
import { Cloudflare } from "./cloudflare.mjs";
import { eventually, Project, root } from "./project.mjs";

const TERMS = { ttlMs: 30_000 };
/** Enough state for the copy that precedes the migrations to take two steps. */
const OLD_KEYS = 25_000;
const OLD_STATE = `
  WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${OLD_KEYS})
  INSERT INTO state SELECT 'archive', i, 1, 1, '', 0, 'old', 0, i FROM n`;

/** One address for clients. A move cuts the open connections, as a deploy may. */
async function frontDoor(t, first) {
  let target = first;
  const sockets = new Set();
  const server = net.createServer((caller) => {
    const worker = net.connect(new URL(target).port, "127.0.0.1");
    sockets.add(caller.pipe(worker).pipe(caller));
    caller.on("error", () => {}).on("close", () => worker.destroy());
    worker.on("error", () => {}).on("close", () => caller.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const moveTo = (url) => {
    target = url;
    for (const socket of sockets) socket.destroy();
  };
  t.after(() => moveTo(first) ?? server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, moveTo };
}

/** The release as it runs today: its schema, its Worker and its client. */
async function deployedRelease(t, project) {
  const paths = ["clients/typescript", "migrations"];
  const archive = project.path("release.tar");
  const options = ["--prefix=release/", "--output", archive];
  await project.spawn("git", ["-C", root, "archive", ...options, RELEASE, ...paths]).succeeds();
  await project.spawn("tar", ["-xf", archive]).succeeds();
  const client = pathToFileURL(project.path("release/clients/typescript/dist/index.js"));

  const server = await startServer({ release: process.env.FENCEPOST_TEST_RELEASE, migrate: false });
  t.after(server.stop);
  const cloudflare = await Cloudflare.for(t);
  const query = async (sql) => (await server.sql(sql)).results;
  cloudflare.addWorker("fencepost", cloudflare.addDatabase("fencepost", query), {
    ADMIN_KEY: "set",
  });
  project.write("release/wrangler.toml", project.read("wrangler.toml"));
  const migrate = ["d1", "migrations", "apply", "DB", "--remote", "--config=release/wrangler.toml"];
  await project.spawn("node_modules/.bin/wrangler", migrate, cloudflare.env).succeeds();
  cloudflare.changes.length = 0;
  await query(OLD_STATE);

  const door = await frontDoor(t, server.workers.at(-1));
  cloudflare.onUpload = () => door.moveTo(server.url);
  const { Client } = await import(client);
  return { cloudflare, query, url: door.url, key: server.key, Client };
}

test("an upgrade under load keeps holders' leases, serves waiters and loses nothing", async (t) => {
  const project = Project.for(t);
  const { cloudflare, query, url, key, Client } = await deployedRelease(t, project);
  // With this there is something to migrate, whatever has changed since the release.
  project.write("migrations/9999_next.sql", "CREATE TABLE next_release (id INTEGER);\n");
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
  const deploy = () => project.npm(["run", "deploy"], cloudflare.env);
  await everyoneGoesOn();

  // The copy of the state is cut off after its first step, and the next deploy goes on with it.
  let steps = 0;
  cloudflare.onQuery = (sql) => {
    if (sql.includes("state_step") && ++steps === 2) throw new Error("The copy was cut off");
  };
  assert.match(await deploy().fails(), /cut off/);
  assert.deepEqual(cloudflare.changes, []);
  await everyoneGoesOn();

  // The upload fails, which leaves the release's Worker on the new schema.
  cloudflare.failing = /^(PUT .*fencepost|POST .*versions)$/;
  assert.match(await deploy().fails(), /told to fail/);
  assert.deepEqual(cloudflare.changes, ["migrate fencepost"]);
  await everyoneGoesOn();

  cloudflare.failing = undefined;
  await deploy().succeeds();
  assert.deepEqual(cloudflare.changes, ["migrate fencepost", "upload fencepost"]);
  assert.equal(steps, 3);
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
  const kept = "SELECT count(*) AS n FROM state WHERE lease = 'archive' AND value = key";
  assert.deepEqual(await query(kept), [{ n: OLD_KEYS }]);
  const increments = rivals.reduce((sum, { count }) => sum + count, 0);
  assert.equal((await client.get("counter", "total")).value, increments);
});
