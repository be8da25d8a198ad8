// However a handler ends, its attempt is counted, its cause is kept and its slot is freed.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { serve, unique } from "./support.mjs";

const { client, env } = await serve();

/** Adds a task for each handler, and drains the queue. */
async function drain(handlers, task = {}, options = {}) {
  const [queue, told] = [`${unique()}/`, []];
  await client.enqueue(
    queue,
    Object.keys(handlers).map((id) => ({ id, retryMs: 1, ...task })),
  );
  const onError = (_, { id }) => told.push(id);
  const terms = { untilDrained: true, onError, ...options };
  const worked = await client.work(queue, (it) => handlers[it.id](it), terms);
  const tasks = await Array.fromAsync(client.listTasks(queue, { key: "result" }), (it) => [
    it.id,
    it,
  ]);
  return { worked, told, ...Object.fromEntries(tasks) };
}

/** Starts a program that has `client`, `queue` and `block`, on a queue of `count` tasks. */
async function start(t, count, source) {
  const queue = `${unique()}/`;
  await client.enqueue(
    queue,
    Array.from({ length: count }, (_, id) => ({ id, maxAttempts: 1 })),
  );
  const program = `
    import { once } from "node:events";
    import { Client } from "fencepost";
    const [client, queue] = [new Client(), "${queue}"];
    const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    ${source}`;
  const options = { env: { ...process.env, ...env }, cwd: import.meta.dirname };
  const child = spawn(process.execPath, ["--input-type=module", "--eval", program], options);
  t.after(() => child.kill("SIGKILL"));
  const statuses = () => Array.fromAsync(client.listTasks(queue), (task) => task.status);
  return { child, exit: once(child, "exit"), statuses };
}

describe("a worker", { concurrency: true }, () => {
  test("skips finished steps, and lets one that suspends unwind its handler quietly", async () => {
    const calls = [];
    const ended = await drain({
      async steps(task) {
        const plan = await task.step("plan", () => calls.push("plan") && new Date(0));
        assert.equal(plan, "1970-01-01T00:00:00.000Z");
        const draft = () => (calls.push("draft") === 2 ? task.suspend({ delayMs: 0 }) : "text");
        return [await task.step("draft", draft), task.attempt];
      },
      async names(task) {
        await assert.rejects(task.step("a", () => Promise.reject(new Error("Try again."))));
        await task.step("a", () => {});
        await assert.rejects(task.step("a", assert.fail), /already has a step "a"/);
        await assert.rejects(task.suspend({ delay: 5 }), { code: "invalid_request" });
      },
      map: (task) => task.step("a", () => new Map()),
    });
    assert.deepEqual(
      [ended.steps.value, calls],
      [
        ["text", 1],
        ["plan", "draft", "draft"],
      ],
    );
    assert.deepEqual([ended.worked, ended.told], [{ completed: 2, failed: 1, lost: 0 }, ["map"]]);
    assert.match(ended.map.last_error, /the step "a" is not JSON/);
  });

  test("keeps what a handler threw, with its causes", async () => {
    const circular = { big: 1n };
    circular.self = circular;
    const refused = new AggregateError([new Error("connect ECONNREFUSED")]);
    const throwing = (error) => () => Promise.reject(error);
    const ended = await drain(
      {
        object: throwing({ status: 500 }),
        circular: throwing(circular),
        surrogate: throwing(new RangeError("half a pair: \ud800")),
        fetch: throwing(new TypeError("fetch failed", { cause: refused })),
        long: throwing(new Error("é".repeat(9000), { cause: "the root" })),
        hostile: throwing({ toJSON: () => assert.fail() }),
      },
      { maxAttempts: 1 },
    );
    assert.equal(ended.object.last_error, '{"status":500}');
    assert.equal(ended.circular.last_error, '{"big":"1","self":"…"}');
    assert.equal(ended.surrogate.last_error, "RangeError: half a pair: ?");
    assert.match(ended.fetch.last_error, /^TypeError: fetch failed\n.*Caused by: .*ECONNREFUSED/s);
    assert.match(ended.long.last_error, /é\nCaused by: the root$/);
    assert.deepEqual([ended.worked.failed, ended.told.length], [6, 6]);
  });

  test("does not run a handler again for a result that can never be stored", async () => {
    const large = "x".repeat(5_000_000);
    const ended = await drain({
      large: () => large,
      map: () => new Map(),
      written: (task) => task.write({ large }),
    });
    assert.deepEqual(ended.worked, { completed: 0, failed: 3, lost: 0 });
    assert.match(ended.large.last_error, /too_large/);
    assert.equal(ended.map.last_error, "TypeError: JSON cannot hold [object Map]");
  });

  test("leaves a hung handler behind at maxHoldMs, says so, and goes on", async () => {
    let signal;
    const hung = (task) => new Promise(() => (signal = task.signal));
    const ended = await drain({ hung, next: () => 1 }, { maxAttempts: 1 }, { maxHoldMs: 500 });
    assert.deepEqual(ended.worked, { completed: 1, failed: 0, lost: 1 });
    assert.match(ended.hung.last_error, /max_hold/);
    assert.deepEqual([signal.reason.code, ended.told], ["max_hold", ["hung"]]);
  });

  test("ends a task whose handler disposes of it", async () => {
    let runs = 0;
    const scoped = (task) => (runs++ === 0 ? task[Symbol.asyncDispose]().then(() => 7) : 0);
    const ended = await drain({ scoped });
    assert.equal(ended.scoped.value, 7);
  });

  test("hands back a task whose handler was cut short by the stop", async () => {
    const stop = new AbortController();
    const { signal } = stop;
    const cut = () => Promise.all([setTimeout(600_000, null, { signal }), stop.abort()]);
    const ended = await drain({ cut }, {}, { signal });
    assert.deepEqual([ended.cut.status, ended.cut.attempt], ["ready", 0]);
  });

  for (const [when, first] of [
    ["at once", ""],
    ["after an await", "await new Promise((wake) => setTimeout(wake, 50));"],
  ]) {
    test(`loses none of eight tasks whose handlers block ${when}`, async (t) => {
      const options = "{ concurrency: 8, ttlMs: 6000, untilDrained: true }";
      const source = `await client.work(queue, async () => { ${first} block(1000); }, ${options});`;
      const { exit, statuses } = await start(t, 8, source);
      assert.deepEqual(await exit, [0, null]);
      assert.deepEqual(await statuses(), Array(8).fill("completed"));
    });
  }

  test("takes one request, and a few messages to its thread, for 32 tasks at once", async (t) => {
    const source = `const counts = { requests: 0, messages: 0 };
      const count = (owner, method, name, real = owner[method]) => {
        owner[method] = function (...args) { counts[name]++; return real.apply(this, args); };
      };
      count(globalThis, "fetch", "requests");
      count(MessagePort.prototype, "postMessage", "messages");
      // With the timers stopped, only the tasks themselves cause messages, and none waits for a timer.
      globalThis.setTimeout = () => {};
      await client.work(queue, () => {}, { concurrency: 32, untilDrained: true });
      console.log(JSON.stringify(counts));`;
    const { child, statuses } = await start(t, 128, source);
    const counts = JSON.parse((await child.stdout.toArray()).join(""));
    // The first claim goes alone, and so does the one that learns that the queue is drained.
    assert.equal(counts.requests, 1 + 4 + 1);
    assert.ok(counts.messages > 0 && counts.messages <= 4 * 4, `${counts.messages} messages`);
    assert.deepEqual(await statuses(), Array(128).fill("completed"));
  });

  test("logs a failure unless it is given onError", async (t) => {
    const source = "await client.work(queue, () => null.field, { untilDrained: true });";
    const { child } = await start(t, 1, source);
    assert.match((await child.stderr.toArray()).join(""), /The task ".*\/0" failed: TypeError/);
  });

  for (const signal of ["SIGTERM", "SIGINT"]) {
    test(`finishes its task on ${signal}, and then the process ends by it`, async (t) => {
      const source = `await client.work(queue, async () => {
        process.kill(process.pid, "${signal}");
        await new Promise((wake) => setTimeout(wake, 300));
      });`;
      const { exit, statuses } = await start(t, 2, source);
      assert.deepEqual(await exit, [null, signal]);
      assert.deepEqual(await statuses(), ["completed", "ready"]);
    });
  }

  test("leaves a signal to the program that listens for it", async (t) => {
    const source = `const heard = once(process, "SIGTERM");
      const handler = () => process.kill(process.pid, "SIGTERM") && heard;
      await client.work(queue, handler, { untilDrained: true });`;
    const { exit, statuses } = await start(t, 1, source);
    assert.deepEqual([await exit, await statuses()], [[0, null], ["completed"]]);
  });
});
