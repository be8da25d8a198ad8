// Adding, claiming, finishing, reading and clearing tasks.
import assert from "node:assert/strict";
import { distinct, fails } from "../stage.mjs";

const CLAIM = "/v1/claim";
const EXACT = '{ "price": 1.10, "id": 18446744073709551617, "payload": "\\u00e9 \\"],:{" }';

const numbered = (count, fields) =>
  Array.from({ length: count }, (_, n) => ({ id: `${n}`, ...fields }));
const ids = (tasks) => tasks.map((task) => task.id);
const accepted = (s) => s.sent("/v1/tasks").filter(({ status }) => status === 200).length;

export const everywhere = {
  async "tasks: they are claimed by priority, and after those they depend on"(s) {
    const [client, queue] = [await s.client(), s.queue];
    const tasks = [
      { id: "low" },
      { id: "high", priority: 5 },
      { id: "last", priority: 9, after: ["low"] },
    ];
    await client.do("enqueue", { queue, tasks });
    for (const id of ["high", "low", "last"]) {
      const task = await client.open("claim_task", { queue });
      assert.deepEqual([task.id, task.name, task.attempt], [id, queue + id, 1]);
      await task.do("complete");
    }
    await fails(client.open("claim_task", { queue, wait_ms: 0 }), "held", "no_task");
    await fails(client.open("claim_task", { queue, until_drained: true }), "completed", "no_task");
  },

  async "tasks: a payload and a result read back byte for byte"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await client.do("enqueue", { queue, tasks: numbered(3, { raw_payload: EXACT }) });
    const one = await client.open("claim_task", { queue });
    const { tasks } = await client.open("claim_tasks", { queue, limit: 5 });
    for (const task of [one, ...tasks]) assert.equal(task.raw_payload, EXACT);
    await one.do("write_raw", { key: "result", raw: EXACT });
    await one.do("complete");
    const read = await client.do("get_task", { queue, task_id: one.id });
    for (const task of [read, ...(await client.do("results", { queue }))]) {
      assert.deepEqual([task.id, task.raw_payload, task.raw_value], [one.id, EXACT, EXACT]);
    }
    assert.equal(await client.do("get_task", { queue, task_id: "none" }), null);
  },

  async "tasks: a failed attempt is counted once, and the next one is told why"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue([
      { id: "a", max_attempts: 3, retry_ms: 600_000 },
      { id: "b", after: ["a"] },
    ]);
    const first = await client.open("claim_task", { queue });
    const failed = await first.do("fail", { error: "no disk", retry_ms: 1 });
    assert.deepEqual([failed.status, failed.attempt], ["delayed", 1]);
    assert.deepEqual(await first.do("status"), { live: false, remaining_ms: 0, lost: null });
    await fails(first.do("write", { set: { k: 1 } }), "fenced", "lease_failed");

    const second = await client.open("claim_task", { queue });
    assert.deepEqual([second.attempt, second.max_attempts, second.last_error], [2, 3, "no disk"]);
    assert.equal((await second.do("fail", { error: "", final: true })).status, "failed");
    const [blocked] = await client.do("list_tasks", { queue, status: "blocked" });
    assert.deepEqual(blocked.blocked_by, [{ id: "a", status: "failed" }]);
    await fails(client.open("lease", { name: `${queue}b` }), "refused", "not_ready");
  },

  async "tasks: several come under one token, and those left unfinished go back"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue(numbered(4));
    const set = await client.open("claim_tasks", { queue, limit: 3 });
    assert.deepEqual(ids(set.tasks), ["0", "1", "2"]);
    assert.equal(distinct(set.tasks.map((task) => task.token)), 1);
    await set.member(`${queue}1`).do("complete");
    await set.do("release");
    const rest = await client.open("claim_tasks", { queue, limit: 100 });
    assert.deepEqual(ids(rest.tasks).sort(), ["0", "2", "3"]);
    assert.ok(rest.tasks.every((task) => task.attempt === 1));
  },

  async "tasks: a write adds follow-ups, unless it is fenced"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue(numbered(2));
    const followUp = (id) => ({
      set: { k: 1 },
      enqueue: { queue, tasks: [{ id, delay_ms: 600_000 }] },
    });
    const live = await client.open("claim_task", { queue });
    await live.do("write", followUp("wanted"));
    const stale = await client.open("claim_task", { queue });
    await s.revoke(stale);
    await fails(stale.do("write", followUp("unwanted")), "fenced", "lease_revoked");
    assert.deepEqual(ids(await client.do("list_tasks", { queue, status: "delayed" })), ["wanted"]);
  },
};

export const scripted = {
  async "tasks: any number are added, listed, cancelled and purged"(s) {
    const [client, queue] = [await s.client(), s.queue];
    const tasks = numbered(1001);
    assert.deepEqual(await client.do("enqueue", { queue, tasks }), { added: 1001, existing: [] });
    assert.equal(accepted(s), 2);
    assert.deepEqual(ids(await client.do("list_tasks", { queue })), ids(tasks).sort());
    assert.equal(await client.do("cancel_tasks", { queue }), 1001);
    const [{ counts }] = await client.do("list_queues", { prefix: queue });
    assert.deepEqual([counts.ready, counts.cancelled], [0, 1001]);
    assert.equal(await client.do("purge_tasks", { queue, ids: ids(tasks) }), 1001);
    assert.deepEqual(await client.do("list_queues", { prefix: queue }), []);
  },

  async "tasks: large payloads and many dependencies are split too"(s) {
    const [client, queue] = [await s.client(), s.queue];
    const large = numbered(16, { payload: "é".repeat(30_000) });
    assert.equal((await client.do("enqueue", { queue, tasks: large })).added, 16);
    const after = Array(5001).fill("0");
    const tasks = [{ id: "a", after }, { id: "b", after }, large[0]];
    assert.deepEqual(await client.do("enqueue", { queue, tasks }), { added: 2, existing: ["0"] });
    assert.equal(accepted(s), 4);
  },

  async "tasks: a bad one is named by its place, and adding again adds nothing twice"(s) {
    const [client, queue] = [await s.client(), s.queue];
    const tasks = numbered(17, { payload: "x".repeat(60_000) });
    const adding = client.do("enqueue", { queue, tasks: [...tasks, { id: "a/b" }] });
    await fails(adding, "refused", "invalid_request", {
      may_have_applied: true,
      detail: /`tasks\[17\]`/,
    });
    const { added, existing } = await client.do("enqueue", { queue, tasks });
    assert.deepEqual([added, existing.length], [2, 15]);
  },

  async "tasks: an empty list changes nothing"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue(numbered(1));
    assert.deepEqual(await client.do("enqueue", { queue, tasks: [] }), { added: 0, existing: [] });
    assert.equal(await client.do("cancel_tasks", { queue, ids: [] }), 0);
    assert.deepEqual(s.proxy.log(), []);
  },

  async "tasks: a claim waits in the longest calls, with one secret, until a task comes"(s) {
    s.proxy.rule({ action: "shorten_wait", path: CLAIM, ms: 1100, times: 2 });
    const waiter = (await s.client()).open("claim_task", { queue: s.queue });
    await s.asked(CLAIM, 3);
    await s.enqueue([{ id: "late" }]);
    assert.equal((await waiter).id, "late");
    const calls = s.sent(CLAIM).map(({ json }) => json);
    assert.equal(distinct(calls.map((call) => call.secret)), 1);
    assert.ok(calls.every((call) => call.wait_ms === 60_000));
  },

  async "tasks: a claim that does not wait still calls again on `more`"(s) {
    await s.enqueue(numbered(1));
    s.answer(CLAIM, 409, "no_task", { more: true, drained: false, times: 2 });
    const task = await (await s.client()).open("claim_task", { queue: s.queue, wait_ms: 0 });
    assert.equal(task.id, "0");
  },

  async "tasks: one that was cancelled on its way gives way to the next"(s) {
    await s.enqueue(numbered(1));
    s.answer(CLAIM, 409, "lease_revoked");
    assert.equal((await (await s.client()).open("claim_task", { queue: s.queue })).id, "0");
    assert.equal(distinct(s.sent(CLAIM).map(({ json }) => json.secret)), 2);
  },

  async "tasks: another operation's answer is not taken for theirs"(s) {
    const [client, queue] = [await s.client(), s.queue];
    const swapped = (path, op, fields, on = client) => {
      s.proxy.rule({ action: "answer", path, status: 200, body: { left: false } });
      return on.do(op, fields);
    };
    assert.equal((await swapped("/v1/tasks", "enqueue", { queue, tasks: numbered(1) })).added, 1);
    assert.equal((await swapped("/v1/tasks", "list_tasks", { queue })).length, 1);
    assert.equal((await swapped("/v1/queues", "list_queues", { prefix: queue })).length, 1);
    const task = await client.open("claim_task", { queue });
    assert.equal((await swapped("/v1/fail", "fail", { error: "e", final: true }, task)).attempt, 1);
    for (const action of ["retry", "cancel", "purge"]) {
      assert.equal(await swapped(`/v1/tasks/${action}`, `${action}_tasks`, { queue }), 1);
    }
  },
};

export const direct = {
  async "tasks: the leases that one needs are held, renewed and freed with it"(s) {
    await s.enqueue([{ id: "edit", with: [s.name] }]);
    const task = await (await s.client()).open("claim_task", { queue: s.queue, ttl_ms: 6000 });
    assert.deepEqual(task.also, [s.name]);
    await s.outlives(6000);
    await task.do("complete");
    assert.equal((await s.info()).status, "released");
  },

  async "tasks: cancelling fences the worker, and a retry starts afresh"(s) {
    const [client, queue] = [await s.client(), s.queue];
    await s.enqueue(numbered(2));
    const task = await client.open("claim_task", { queue });
    assert.equal(await client.do("cancel_tasks", { queue, status: "running" }), 1);
    await fails(task.do("fail", { error: "late" }), "fenced", "lease_revoked");
    assert.equal(await client.do("retry_tasks", { queue, ids: [task.id] }), 1);
    assert.equal((await s.task(task.id)).status, "ready");
  },
};
