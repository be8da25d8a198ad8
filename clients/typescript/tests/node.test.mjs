import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { inspect, promisify } from "node:util";
import { transformSync } from "esbuild";
import { Client, ConfigError, FencedError, RawJson, RefusedError } from "fencepost";
import { eventually, serve, unique } from "./support.mjs";

const { client, env } = await serve();

/** Holds a fresh lease for the length of a test. */
async function held(t, options) {
  const lease = await client.lease(unique(), options);
  t.after(() => lease[Symbol.asyncDispose]());
  return lease;
}

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** Runs TypeScript in a process of its own, which must end by itself, and gives what it printed. */
async function runProgram(source) {
  const { code } = transformSync(source, { loader: "ts", target: "node20" });
  const options = { env: { ...process.env, ...env }, cwd: import.meta.dirname, timeout: 120_000 };
  const args = ["--input-type=module", "--eval", code];
  return (await promisify(execFile)(process.execPath, args, options)).stdout;
}

describe("values", () => {
  const values = {
    "the largest exact number": Number.MAX_SAFE_INTEGER,
    "a bigint just past it": { n: [2n ** 53n + 1n, -(10n ** 400n)], fraction: 0.1234567890123456 },
    "a number past it": [2 ** 60, -1e21, Number.MAX_VALUE, Number.MIN_VALUE],
    "numbers that only text can hold": ["12e4567", "-1e-999", "0.10000000000000000000001"].map(
      (text) => new RawJson(text),
    ),
    "digits in a string": "12345678901234567890",
    "many escapes": '\\"'.repeat(200_000),
    "a lone surrogate": "\ud800",
    "punctuation in strings": { value: { value: [] }, "": {}, '"],:{': [[], 2n ** 64n] },
    "a __proto__ key": { ["__proto__"]: { polluted: 2n ** 64n } },
  };
  for (const [name, value] of Object.entries(values)) {
    test(`${name} reads back as it was written`, async (t) => {
      const lease = await held(t);
      await lease.write({ k: value });
      assert.deepEqual((await lease.get("k")).value, value);
      assert.deepEqual((await lease.entries().next()).value.value, value);
    });
  }

  test("what JSON cannot hold is an error, and nothing is written", async (t) => {
    const lease = await held(t);
    const hidden = [new Date(NaN), { [Symbol("key")]: 1 }, Object.create({ inherited: 1 })];
    for (const bad of [undefined, NaN, Infinity, new Map(), [undefined], () => {}, ...hidden]) {
      await assert.rejects(lease.write({ good: 1, bad }), TypeError);
    }
    assert.equal(await lease.get("good"), undefined);
  });

  test("a number is a `number` however it is spelled, and never another one", async (t) => {
    const lease = await held(t);
    await lease.write({
      k: new RawJson('[1.10, 2.0, 1E2, 0.0, 0.10000000000000001, 9e999, "\ud800"]'),
    });
    const { value } = await lease.get("k");
    assert.deepEqual(value, [1.1, 2, 100, 0, 0.1, new RawJson("9e999"), "\ud800"]);
    assert.throws(() => value[5] * 2, TypeError);
    assert.throws(() => JSON.stringify(value), TypeError);
  });

  test("raw JSON must be exactly one value", () => {
    assert.throws(() => new RawJson('1,"delete":["k"]'), SyntaxError);
  });

  test("a write takes its values as they are when it is called", async (t) => {
    const lease = await held(t);
    const list = [1];
    const write = lease.write({ list, when: new Date(0) });
    list.push(2);
    await write;
    assert.deepEqual((await lease.get("list")).value, [1]);
    assert.equal((await lease.get("when")).value, "1970-01-01T00:00:00.000Z");
  });
});

describe("signals", () => {
  test("a loss aborts the lease's signal and its set's, with the FencedError", async () => {
    const set = await client.leaseAll([unique(), unique()]);
    const [lost, kept] = set;
    await client.revoke(lost.name, set.token);
    await assert.rejects(lost.write({ k: 1 }), FencedError);
    assert.ok(set.signal.reason instanceof FencedError);
    assert.deepEqual([lost.signal.reason, kept.signal.aborted], [lost.lost, false]);
    await set[Symbol.asyncDispose]();
  });

  test("a release does not abort the signal", async (t) => {
    const lease = await held(t);
    await lease.release();
    assert.equal(lease.signal.aborted, false);
  });

  test("an aborted waiter gives up its place", async (t) => {
    const { name } = await held(t);
    const controller = new AbortController();
    const waiter = client.lease(name, { signal: controller.signal });
    await eventually(async () => (await client.getLease(name)).waiters === 1);
    controller.abort(new Error("enough"));
    await assert.rejects(waiter, /enough/);
    assert.equal((await client.getLease(name)).waiters, 0);
  });

  test("a watch stops when its signal fires", async () => {
    const watch = client.watch({ lease: unique(), signal: AbortSignal.timeout(300) });
    await assert.rejects(watch.next(), { name: "TimeoutError" });
  });

  test("a lease outlasts a blocked event loop, but not its maxHoldMs", async (t) => {
    const [kept, bounded] = [await held(t, { ttlMs: 6000 }), await held(t, { maxHoldMs: 1000 })];
    block(7000);
    assert.throws(() => bounded.ensureLive(), { code: "max_hold" });
    await kept.write({ k: 1 });
  });

  test("with a `fetch` of its own it loses the lease, and knows before any timer runs", async () => {
    const lease = await new Client({ env, fetch }).lease(unique(), { ttlMs: 3000 });
    block(3000);
    assert.throws(() => lease.ensureLive(), { code: "deadline_passed" });
    assert.equal(lease.signal.aborted, true);
  });

  test("nothing renews a detached lease, or one past maxHoldMs, while the loop is blocked", async (t) => {
    const leases = [await held(t, { ttlMs: 3000 }), await held(t, { ttlMs: 3000, maxHoldMs: 100 })];
    leases[0].detach();
    block(3500);
    for (const { name } of leases) assert.equal((await client.getLease(name)).status, "expired");
  });
});

describe("settings", () => {
  test("a missing variable is named", () => {
    const incomplete = () => new Client({ env: { FENCEPOST_URL: env.FENCEPOST_URL } });
    assert.throws(incomplete, (e) => e instanceof ConfigError && /FENCEPOST_KEY/.test(e.message));
  });

  test("a wrong path in the URL is not taken for a missing key", async () => {
    const astray = new Client({ env, url: `${env.FENCEPOST_URL}/v1` });
    await assert.rejects(astray.get(unique(), "k"), RefusedError);
  });

  test("attach reads what `fencepost run` exports", async (t) => {
    const { name, token, secret } = await held(t);
    const grant = { FENCEPOST_LEASE: name, FENCEPOST_TOKEN: `${token}`, FENCEPOST_SECRET: secret };
    const lease = await new Client({ env: { ...env, ...grant } }).attach();
    assert.equal((await lease.write({ k: 1 })).token, token);
    lease.detach();
  });

  test("logging a lease or a client shows no secret", async (t) => {
    const lease = await held(t);
    const shown = inspect([lease, client], { depth: null }) + JSON.stringify([lease, client]);
    assert.ok(!shown.includes(lease.secret) && !shown.includes(env.FENCEPOST_KEY));
  });
});

describe("tasks", () => {
  test("a slip in choosing tasks does not change the whole queue", async () => {
    const queue = `${unique()}/`;
    await client.enqueue(queue, [{ id: "a" }]);
    for (const which of [["b"], [], new Set(["b"]), "b", 7, { id: "b" }, { ids: "ab" }]) {
      await assert.rejects(client.cancelTasks(queue, which), TypeError);
    }
    assert.equal((await client.getTask(queue, "a")).status, "ready");
  });
});

describe("programs", () => {
  test("`await using` lets an error through, releases, and leaves nothing running", async () => {
    const name = unique();
    const printed = await runProgram(`
      import { Client } from "fencepost";
      try {
        await using lease = await new Client().lease("${name}", { ttlMs: 600_000 });
        throw new RangeError();
      } catch (error) {
        console.log(error.name);
      }`);
    assert.equal(printed, "RangeError\n");
    await eventually(async () => (await client.getLease(name)).status === "released");
  });

  const page = readFileSync(
    new URL("../../../docs/reference/typescript.md", import.meta.url),
    "utf8",
  );
  const programs = [...page.matchAll(/```ts\n(.*?)```/gs)].map((match) => match[1]);
  for (const [index, source] of programs.filter((each) => each.includes("prints:")).entries()) {
    test(`program ${index + 1} in the docs prints what its comments say`, async () => {
      const expected = [...source.matchAll(/\/\/ prints: (.*\n)/g)].map((match) => match[1]);
      assert.equal(await runProgram(source), expected.join(""));
    });
  }
});
