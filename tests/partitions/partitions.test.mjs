// Workers in Python, with threads and with asyncio, and in TypeScript share one group.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Client, sharePartitions } from "fencepost";
import { startServer } from "../server/serve.mjs";

const COUNT = 64;
const TTL_MS = 10_000;

const server = await startServer();
after(() => server.stop());
const env = { FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
const client = new Client({ env });

function start(t, name, style) {
  const [program, file] =
    style === "typescript" ? [process.execPath, "worker.mjs"] : [process.env.PYTHON, "worker.py"];
  const args = [`${import.meta.dirname}/${file}`, "orders/", COUNT, TTL_MS / 1000, name, style];
  const stdio = ["ignore", "ignore", "inherit"];
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

async function holders() {
  const { holders } = await client.holders(undefined, { prefix: "orders/", limit: 1000 });
  return holders.map((each) => ({ ...each, name: each.holder.split("-")[0] }));
}

/** Waits until exactly these workers own all the partitions, in shares that differ by one at most. */
async function evenAmong(names) {
  // The time counts from when all have joined, since starting a process is no part of it.
  let deadline = performance.now() + 120_000;
  for (; ; await setTimeout(250)) {
    const late = performance.now() > deadline;
    const [all, roll] = [await holders(), (each) => each.lease === "orders/workers"];
    if (names.every((name) => all.some((each) => roll(each) && each.name === name))) {
      deadline = Math.min(deadline, performance.now() + 2 * TTL_MS);
    }
    const owned = all.filter((each) => !roll(each));
    const shares = names.map((name) => owned.filter((each) => each.name === name).length);
    const isWhole = shares.reduce((sum, share) => sum + share) === COUNT;
    if (isWhole && Math.max(...shares) - Math.min(...shares) <= 1) return owned;
    assert.ok(!late, `In the end, ${names} have ${shares}.`);
  }
}

test("64 partitions stay even through joins, a kill and a freeze, and offsets only rise", async (t) => {
  let owners = [];
  /** Gives the grants that ended. Only a partition of `leaver`, or one for `joiner`, may move. */
  async function settle(names, { joiner, leaver }) {
    const before = owners;
    owners = await evenAmong([...names]);
    const now = (old) => owners.find((each) => each.lease === old.lease);
    const ended = before.filter((old) => now(old).token !== old.token);
    for (const old of ended) assert.ok(old.name === leaver || now(old).name === joiner, old.lease);
    if (joiner && before.length) assert.equal(ended.length, Math.floor(COUNT / names.length));
    return ended;
  }

  const a = start(t, "a", "threads");
  await settle("a", {});
  const b = start(t, "b", "typescript");
  const handedOver = await settle("ab", { joiner: "b" });
  const c = start(t, "c", "asyncio");
  handedOver.push(...(await settle("abc", { joiner: "c" })));
  const d = start(t, "d", "typescript");
  handedOver.push(...(await settle("abcd", { joiner: "d" })));

  d.kill("SIGKILL");
  await settle("abc", { leaver: "d" });
  const e = start(t, "e", "threads");
  handedOver.push(...(await settle("abce", { joiner: "e" })));
  for (const worker of [a, b, c]) worker.kill("SIGSTOP");
  owners = await evenAmong(["e"]);
  for (const worker of [a, b, c]) worker.kill("SIGCONT");
  owners = await evenAmong([..."abce"]);

  const workers = [a, b, c, e];
  for (const worker of workers) worker.kill("SIGTERM");
  for (const [code, signal] of await Promise.all(workers.map((each) => once(each, "exit")))) {
    assert.equal(signal ?? code, signal ? "SIGTERM" : 143);
  }
  assert.deepEqual(await holders(), []);

  for (const { lease, token } of [...handedOver, ...owners]) {
    assert.ok(await client.get(lease, `stopped/${token}`), `${lease} moved under its handler.`);
  }
  for (const { lease } of owners) {
    const offsets = await Array.fromAsync(client.entries(lease, "log/"), (each) => each.value);
    const { value: length } = await client.get(lease, "offset");
    assert.deepEqual(
      offsets,
      Array.from({ length }, (_, index) => index + 1),
    );
  }
});

test("a handler that fails starts again, and the worker ends when all is completed", async () => {
  const [calls, errors] = [[], []];
  async function handler(number, lease) {
    calls.push(number);
    if (calls.length === 1) throw new Error("once");
    await lease.complete();
  }
  const onError = (error) => errors.push(error.message);
  await sharePartitions(client, "finite/", 3, handler, { ttlMs: 6000, onError });
  assert.deepEqual([calls.sort(), errors], [[0, 0, 1, 2], ["once"]]);
});

test("a handler is told to stop when its lease is lost", async () => {
  const [stopping, reasons] = [new AbortController(), []];
  async function handler(_number, lease, stop) {
    const stopped = once(stop, "abort");
    await client.revoke(lease.name, lease.token);
    await stopped;
    reasons.push(stop.reason.name);
    stopping.abort();
  }
  await sharePartitions(client, "lost/", 1, handler, { ttlMs: 3000, signal: stopping.signal });
  assert.equal(reasons[0], "FencedError");
});

test("a partition that is reserved for another does not hold up the rest", async () => {
  await (await client.lease("reserved/1")).release({ reserveFor: "another", reserveMs: 600_000 });
  const [stopping, owned] = [new AbortController(), []];
  const handler = (number, _lease, stop) => {
    if (owned.push(number) === 4) stopping.abort();
    return once(stop, "abort");
  };
  await sharePartitions(client, "reserved/", 5, handler, { signal: stopping.signal });
  assert.deepEqual(owned, [0, 2, 3, 4]);
});

test("mistakes are named", async () => {
  const handler = () => {};
  await assert.rejects(sharePartitions(client, "orders", 4, handler), /pass "orders\/"/);
  await assert.rejects(sharePartitions(client, "orders/", 0, handler), /from 1 to 1000/);
  await assert.rejects(sharePartitions(client, "orders/", 4), /must be a function/);
});
