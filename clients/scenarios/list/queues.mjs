// Suspending, steps, results, ids that exist, and a queue's settings.
import assert from "node:assert/strict";
import { fails } from "../stage.mjs";

const LONG = 600_000;

export const queuing = {
  async "queues: an id that exists as other work is refused, unless it is to be kept"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([{ id: "report", payload: "Monday" }]);
    const tasks = (id) => [{ id }, { id: "report", payload: "Tuesday" }];
    const exists = ["refused", "task_exists", { detail: /"report"/, may_have_applied: false }];
    await fails(client.do("enqueue", { queue, tasks: tasks("a") }), ...exists);
    const kept = await client.do("enqueue", { queue, tasks: tasks("a"), if_exists: "keep" });
    assert.deepEqual(kept, { added: 1, existing: ["report"] });

    const lease = await client.open("lease", { name: s.name });
    const write = (enqueue) => lease.do("write", { enqueue: { queue, ...enqueue } });
    await fails(write({ tasks: tasks("b") }), ...exists);
    const { added, existing } = await write({ tasks: tasks("b"), if_exists: "keep" });
    assert.deepEqual([added, existing], [1, ["report"]]);
    assert.equal((await write({ tasks: [] })).added, 0);
    assert.equal((await s.task("report")).payload, "Monday");
  },

  async "queues: suspending uses no attempt, is safe to resend, and is fenced"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([{ id: "a", max_attempts: 1 }]);
    const first = await client.open("claim_task", { queue });
    s.proxy.rule({ action: "drop_answer", path: "/v1/suspend" });
    const { status, replayed } = await first.do("suspend", { delay_ms: LONG, until: [s.name] });
    assert.deepEqual([status, replayed], ["delayed", true]);
    assert.equal(s.sent("/v1/suspend")[0].json.delay_ms, LONG);
    await fails(first.do("write", { set: { k: 1 } }), "fenced", "lease_suspended");

    await (await client.open("lease", { name: s.name })).do("complete");
    const second = await client.open("claim_task", { queue });
    assert.equal(second.attempt, 1);
    await s.revoke(second);
    const enqueue = { queue, tasks: [{ id: "child" }] };
    await fails(second.do("suspend", { enqueue }), "fenced", "lease_revoked");
    assert.equal(await client.do("get_task", { queue, task_id: "child" }), null);
  },

  async "queues: a worker with one slot runs a parent, its children, the parent and the merge"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([
      { id: "parent", payload: { children: [{ id: "a" }, { id: "b" }] }, max_attempts: 1 },
      { id: "merge", after: ["parent"], priority: 9 },
    ]);
    const worked = await client.do("work", { as: s.name, queue, until_drained: true });
    assert.deepEqual(worked, { completed: 4, failed: 0, lost: 0 });
    const tasks = await client.do("list_tasks", { queue });
    const order = tasks.sort((one, other) => one.token - other.token).map(({ id }) => id);
    assert.deepEqual(order, ["a", "b", "parent", "merge"]);
  },

  async "queues: a wait for a result gives it, through several calls and an outage"(s) {
    const [client, queue] = [await s.client({ retry_for_ms: 1 }), s.queue];
    await s.enqueue([{ id: "a" }]);
    s.proxy.rule({ action: "shorten_wait", path: "/v1/tasks", ms: 100 });
    s.proxy.rule({ action: "drop_request", path: "/v1/tasks", times: 3 });
    const result = client.do("wait_result", { queue, task_id: "a" });
    await s.asked("/v1/tasks", 5);
    const task = await client.open("claim_task", { queue });
    await task.do("write", { set: { result: { sum: 3 } }, then: "complete" });
    assert.deepEqual(await result, { sum: 3 });
  },

  async "queues: a wait for a result that will not come says why"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([{ id: "a" }, { id: "b" }]);
    const wait = (task_id, more) => client.do("wait_result", { queue, task_id, ...more });
    await fails(wait("none"), "refused", "not_found");
    await fails(wait("a", { wait_ms: 50 }), "held", "not_finished", { detail: /still ready/ });
    const failure = fails(wait("a"), "task", "task_failed", { detail: /no disk/ });
    await (await client.open("claim_task", { queue })).do("fail", {
      error: "no disk",
      final: true,
    });
    await failure;
    await client.do("cancel_tasks", { queue });
    await fails(wait("b"), "task", "task_cancelled");
  },

  async "queues: settings are changed one at a time, and bind claims"(s) {
    const [client, queue] = [await s.client(), s.queue];
    const set = async (settings) => {
      const now = await client.do("set_queue", { queue, ...settings });
      return [now.paused, now.concurrency, now.rate, now.keep_ms];
    };
    const claim = () => client.open("claim_task", { queue, wait_ms: 0 });
    const all = { paused: true, concurrency: 1, rate: 9, per_ms: 2000, keep_ms: LONG };
    s.proxy.rule({ action: "answer", path: "/v1/queues", status: 200, body: { left: false } });
    assert.deepEqual(await set(all), [true, 1, { count: 9, per_ms: 2000 }, LONG]);
    await s.enqueue([{ id: "a" }, { id: "b" }]);
    await fails(claim(), "held", "no_task");
    assert.deepEqual(await set({ paused: false, rate: 0 }), [false, 1, null, LONG]);
    await claim();
    await fails(claim(), "held", "no_task");
    assert.deepEqual(await set({ concurrency: 0, keep_ms: 0 }), [false, null, null, null]);
    await claim();
    await fails(set({ rate: 5 }), "refused", "invalid_request");
  },

  async "queues: a purge passes over what is too young or still needed"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([{ id: "input" }, { id: "other" }, { id: "merge", after: ["input"] }]);
    const { tasks } = await client.open("claim_tasks", { queue, limit: 2 });
    for (const { name, token, secret } of tasks) {
      await s.ask("POST", "/v1/release", { lease: name, token, secret, complete: true });
    }
    assert.equal((await client.do("purge_and_count", { queue, older_than_ms: LONG })).changed, 0);
    assert.deepEqual(await client.do("purge_and_count", { queue }), { changed: 1, kept: 1 });
  },

  async "a hand-over is called off only for the holder that it is to"(s) {
    const client = await s.client();
    await s.ask("POST", "/v1/release", {
      ...(await s.rival()),
      reserve_for: "heir",
      reserve_ms: LONG,
    });
    assert.equal(await client.do("unreserve", { name: s.name, holder: "other" }), false);
    assert.equal(await client.do("unreserve", { name: s.name, holder: "heir" }), true);
    await client.open("lease", { name: s.name, wait_ms: 0 });
  },
};

export const stepping = {
  async "queues: a step is skipped on a later attempt, and runs again after a reopening"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([{ id: "a", retry_ms: 0 }]);
    const claim = () => client.open("claim_task", { queue });
    const step = (task, name, result) => task.do("step", { name, result });
    const first = await claim();
    assert.deepEqual(await step(first, "plan", ["first"]), ["first"]);
    assert.equal(await step(first, "nothing", null), null);
    await s.revoke(first);
    await fails(step(first, "draft", "stale"), "fenced", "lease_revoked");

    const second = await claim();
    assert.deepEqual(await step(second, "plan", ["second"]), ["first"]);
    assert.equal(await step(second, "nothing", "second"), null);
    assert.equal(await step(second, "draft", "second"), "second");
    await second.do("complete");
    await client.do("reopen", { name: second.name, token: second.token });

    const third = await claim();
    assert.equal(await step(third, "draft", "third"), "third");
    await third.do("fail", { error: "again" });
    assert.equal(await step(await claim(), "draft", "fourth"), "third");
  },
};
