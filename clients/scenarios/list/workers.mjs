// The worker. Its handler does what each task's payload says: see ../README.md.
import assert from "node:assert/strict";
import { eventually, fails } from "../stage.mjs";

const CLAIM = "/v1/claim";

/** Starts a worker, which does not outlive the scenario. */
async function start(s, options = {}, clientOptions = {}) {
  const client = await s.client(clientOptions);
  const worked = client.do("work", { as: s.name, queue: s.queue, ...options });
  const stop = () => client.do("stop", { worker: s.name }).then(() => worked);
  s.cleanUps.push(() => stop().catch(() => {}));
  return { worked, stop };
}

const drain = async (s, options) => (await start(s, { until_drained: true, ...options })).worked;
const becomes = (s, id, status) => eventually(async () => (await s.task(id)).status === status);

export const everywhere = {
  async "worker: it stores results, fails on errors, and returns when the queue is drained"(s) {
    await s.enqueue([
      { id: "plain", payload: { result: { sum: 3 } } },
      { id: "silent" },
      { id: "flaky", payload: { fail_until: 1, error: "not yet", result: 2 }, retry_ms: 1 },
      { id: "poison", payload: { fail_until: 9, error: "bad row" }, max_attempts: 2, retry_ms: 1 },
      {
        id: "parent",
        payload: { result: 1, follow_up: [{ id: "child", payload: { result: 4 } }] },
      },
    ]);
    assert.deepEqual(await drain(s, { concurrency: 3 }), { completed: 5, failed: 3, lost: 0 });
    const results = await (await s.client()).do("results", { queue: s.queue });
    assert.deepEqual(Object.fromEntries(results.map((task) => [task.id, task.raw_value])), {
      plain: '{"sum":3}',
      silent: "null",
      flaky: "2",
      parent: "1",
      child: "4",
    });
    const { status, attempt, last_error } = await s.task("poison");
    assert.deepEqual([status, attempt], ["failed", 2]);
    assert.match(last_error, /bad row/);
  },
};

export const direct = {
  async "worker: it runs N at once, and on a stop finishes those and claims no more"(s) {
    const gate = await s.rival({ ttl_ms: 600_000 });
    await s.enqueue([1, 2, 3, 4, 5].map((id) => ({ id, payload: { gate: s.name, result: id } })));
    const { stop } = await start(s, { concurrency: 3 });
    await s.queued(3);
    const stopped = stop();
    // The driver starts its calls in order, so the stop has been made once this one is answered.
    const client = await s.client();
    assert.equal((await client.do("list_tasks", { queue: s.queue, status: "running" })).length, 3);
    await s.ask("POST", "/v1/release", gate);
    assert.deepEqual(await stopped, { completed: 3, failed: 0, lost: 0 });
    assert.equal((await client.do("list_tasks", { queue: s.queue, status: "ready" })).length, 2);
  },

  async "worker: a result that cannot be stored fails the attempt, and so does any error text"(s) {
    await s.enqueue([
      { id: "large", payload: { result_bytes: 1_000_000 }, max_attempts: 1 },
      { id: "odd", payload: { fail_until: 1, error: `a\0${"😀".repeat(3000)}` }, max_attempts: 1 },
    ]);
    assert.deepEqual(await drain(s), { completed: 0, failed: 2, lost: 0 });
    assert.match((await s.task("large")).last_error, /too_large/);
    assert.match((await s.task("odd")).last_error, /😀{1000}/u);
  },

  async "worker: a task that outlasts max_hold uses an attempt, and the worker goes on"(s) {
    await s.enqueue([{ id: "hung", payload: { until_lost: true }, max_attempts: 1 }]);
    const worked = await drain(s, { ttl_ms: 5000, max_hold_ms: 100 });
    assert.deepEqual(worked, { completed: 0, failed: 0, lost: 1 });
    assert.equal((await s.task("hung")).status, "failed");
  },

  async "worker: a cancelled task's result is not stored"(s) {
    const gate = await s.rival({ ttl_ms: 600_000 });
    await s.enqueue([{ id: "stale", payload: { gate: s.name, result: 1 } }, { id: "next" }]);
    const worked = drain(s);
    await s.queued(1);
    await s.ask("POST", "/v1/tasks/cancel", { queue: s.queue, ids: ["stale"] });
    await s.ask("POST", "/v1/release", gate);
    assert.deepEqual(await worked, { completed: 1, failed: 0, lost: 1 });
    assert.equal((await s.task("stale")).value, null);
  },

  async "worker: a refusal ends it"(s) {
    await fails(drain(s, { queue: "no-slash" }), "refused", "invalid_request");
  },
};

export const scripted = {
  async "worker: an idle one makes one call at a time, and a stop does not wait for it"(s) {
    s.proxy.rule({ action: "hang", path: CLAIM });
    const { stop } = await start(s, { concurrency: 4 });
    await s.asked(CLAIM, 1);
    assert.deepEqual(await stop(), { completed: 0, failed: 0, lost: 0 });
    const waits = s.sent(CLAIM).filter(({ json }) => json.wait_ms);
    assert.deepEqual(
      waits.map(({ json }) => [json.limit, json.wait_ms]),
      [[4, 60_000]],
    );
  },

  async "worker: tasks that were on their way when it stopped go back untried"(s) {
    await s.enqueue([{ id: "a" }]);
    s.proxy.rule({ action: "hold_answer", path: CLAIM });
    const { stop } = await start(s);
    await becomes(s, "a", "running");
    assert.deepEqual(await stop(), { completed: 0, failed: 0, lost: 0 });
    s.proxy.open();
    await becomes(s, "a", "ready");
    assert.equal((await s.task("a")).attempt, 0);
  },

  async "worker: after a stop, its claim takes no task though the service saw no hang-up"(s) {
    s.proxy.rule({ action: "hold_answer", path: CLAIM });
    const { stop } = await start(s);
    await s.asked(CLAIM, 1);
    await stop();
    await s.enqueue([{ id: "later" }]);
    await eventually(() => s.sent(CLAIM)[0].status);
    assert.equal((await s.task("later")).holder, null);
  },

  async "worker: once it has reached the service, an outage does not end it"(s) {
    const gate = await s.rival({ ttl_ms: 600_000 });
    await s.enqueue([{ id: "first", payload: { gate: s.name } }, { id: "second" }]);
    const { worked } = await start(s, { until_drained: true }, { retry_for_ms: 1 });
    await s.queued(1);
    s.proxy.rule({ action: "drop_request", path: CLAIM, times: 4 });
    await s.ask("POST", "/v1/release", gate);
    assert.deepEqual(await worked, { completed: 2, failed: 0, lost: 0 });
  },
};

const BATCH = "/v1/batch";
const backlog = (count) =>
  Array.from({ length: count }, (_, id) => ({ id, payload: { result: id }, max_attempts: 1 }));

export const carrying = {
  async "worker: a backlog takes one request for each task"(s) {
    await s.enqueue(backlog(10));
    assert.deepEqual(await drain(s, { ttl_ms: 600_000 }), { completed: 10, failed: 0, lost: 0 });
    const ops = s.sent(BATCH).map(({ json }) => json.ops.map(({ op }) => op));
    assert.deepEqual(ops, Array(10).fill(["write", "claim"]));
    assert.deepEqual([s.sent(CLAIM).length, s.sent("/v1/write").length], [2, 0]);
    // A late copy of the last batch could take a task only under the secret that then waited.
    assert.equal(s.sent(CLAIM)[1].json.secret, s.sent(BATCH)[9].json.ops[1].secret);
  },

  async "worker: with N at once, endings still travel with claims"(s) {
    await s.enqueue(backlog(64).map(({ id }) => ({ id })));
    const worked = await drain(s, { concurrency: 8, ttl_ms: 600_000 });
    assert.deepEqual(worked, { completed: 64, failed: 0, lost: 0 });
    const ops = s.sent(BATCH).flatMap(({ json }) => json.ops.map(({ op }) => op));
    // Once the backlog is gone, the tasks in hand end alone.
    assert.ok(s.sent("/v1/release").length <= 8 && s.sent(CLAIM).length <= 3);
    assert.equal(ops.filter((op) => op === "release").length + s.sent("/v1/release").length, 64);
    assert.ok(s.sent(BATCH).length <= 64);
  },

  async "worker: a failure travels with the next claim too"(s) {
    await s.enqueue([{ id: "a", payload: { fail_until: 1, error: "no" }, max_attempts: 1 }]);
    assert.deepEqual(await drain(s, { ttl_ms: 600_000 }), { completed: 0, failed: 1, lost: 0 });
    const ops = s.sent(BATCH).map(({ json }) => json.ops.map(({ op }) => op));
    assert.deepEqual([ops, s.sent("/v1/fail")], [[["fail", "claim"]], []]);
  },

  async "worker: a batch that is lost, repeated or refused costs no result and no attempt"(s) {
    await s.enqueue(backlog(30));
    for (const action of ["drop_answer", "drop_request", "repeat_request"]) {
      s.proxy.rule({ action, path: BATCH, matching: '"claim"' });
    }
    s.answer(BATCH, 413, "too_large");
    assert.deepEqual(await drain(s, { concurrency: 3 }), { completed: 30, failed: 0, lost: 0 });
    const results = await (await s.client()).do("results", { queue: s.queue });
    for (const { id, raw_value, attempt } of results)
      assert.deepEqual([raw_value, attempt], [id, 1]);
  },

  async "worker: a task that a batch claimed as it stopped goes back untried"(s) {
    await s.enqueue(backlog(2));
    s.proxy.rule({ action: "hold_answer", path: BATCH });
    const { stop } = await start(s);
    await becomes(s, 1, "running");
    const stopped = stop();
    // The driver starts its calls in order, so the stop has been made once this one is answered.
    await s.client();
    s.proxy.open();
    assert.deepEqual(await stopped, { completed: 1, failed: 0, lost: 0 });
    await becomes(s, 1, "ready");
    assert.equal((await s.task(1)).attempt, 0);
  },

  async "worker: a result is resent for as long as its grant lasts"(s) {
    await s.enqueue(backlog(1));
    s.proxy.rule({ action: "drop_request", matching: '"result"', times: 4 });
    const { worked } = await start(s, { until_drained: true }, { retry_for_ms: 1 });
    assert.deepEqual(await worked, { completed: 1, failed: 0, lost: 0 });
  },
};
