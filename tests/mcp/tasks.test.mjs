// The tools for a stored backlog.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startAgent } from "./sdks.mjs";
import { eventually, expire, presented, unique } from "./support.mjs";

const { server, root, result, ok, refused } = await startAgent();

async function queueOf(...tasks) {
  const queue = `${unique("queue")}/`;
  await ok("add_tasks", { queue, tasks });
  return queue;
}
const claiming = (queue, args) => ({ queue, holder: "a", secret: unique("s"), ...args });
const claim = (queue, args) => ok("claim_task", claiming(queue, args));
const statuses = async (queue) =>
  (await ok("list_tasks", { queue })).tasks.map(({ id, status }) => `${id} ${status}`);

test("a worker drains a queue by priority and dependency, with its follow-ups", async () => {
  const queue = await queueOf({ id: "b" }, { id: "c", after: ["b"] }, { id: "a", priority: 1 });
  const done = [];
  for (;;) {
    const grant = await claim(queue);
    if (grant.drained) break;
    const enqueue = grant.task.id === "c" ? { queue, tasks: [{ id: "d" }] } : undefined;
    await ok("finish_task", {
      ...presented(grant),
      result: { n: done.push(grant.task.id) },
      enqueue,
    });
  }
  assert.deepEqual(done, ["a", "b", "c", "d"]);
  const { tasks } = await ok("list_tasks", { queue, status: "completed" });
  assert.deepEqual(tasks.map(({ value }) => value.n).sort(), [1, 2, 3, 4]);
  const { queues } = await ok("list_tasks", {});
  assert.equal(queues.find((each) => each.queue === queue).counts.completed, 4);
});

test("a finish is a replay when repeated, and follows a write of any seq", async () => {
  const queue = await queueOf({ id: "1" });
  const grant = presented(await claim(queue));
  await ok("write_state", { ...grant, seq: Date.now(), set: { result: "draft" } });
  const finish = { ...grant, result: "final", final: false, error: null, retry_ms: 0 };
  assert.equal((await ok("finish_task", finish)).replayed, false);
  assert.equal((await ok("finish_task", finish)).replayed, true);
  assert.equal((await ok("list_tasks", { queue, id: "1" })).tasks[0].value, "final");
});

test("a stale worker stores no result, fails or suspends nothing, and adds no follow-up", async () => {
  const queue = await queueOf({ id: "1" });
  const old = presented(await claim(queue));
  await expire(server, old);
  await claim(queue, { holder: "b", wait_ms: 30_000 });
  const enqueue = { queue, tasks: [{ id: "2" }] };
  await refused("stale_token", "finish_task", { ...old, result: {}, enqueue });
  await refused("stale_token", "finish_task", { ...old, error: "late", final: true });
  await refused("stale_token", "suspend_task", { ...old, enqueue });
  assert.deepEqual(await statuses(queue), ["1 running"]);
});

test("a task comes with its files, and finishing frees them", async () => {
  const file = unique("file");
  const grant = await claim(await queueOf({ id: "1", with: [file] }));
  assert.deepEqual(grant.also.map(presented), [{ ...presented(grant), lease: file }]);
  await ok("finish_task", { ...presented(grant), result: {} });
  assert.equal((await root.http("GET", `/v1/lease?lease=${file}`)).status, "released");
});

test("a payload and a result read back byte for byte", async () => {
  const value = '{"z": 123456789012345678901234567890, "a":1.0}';
  const send = (name, args) =>
    root.post(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`,
    );
  await send("add_tasks", `{"queue":"bytes/","tasks":[{"id":"1","payload":${value}}]}`);
  const { content, structuredContent: grant } = await result("claim_task", claiming("bytes/"));
  assert.ok(content[0].text.includes(`"payload":${value}`));
  await send("finish_task", JSON.stringify(presented(grant)).replace("}", `,"result":${value}}`));
  assert.ok(
    (await result("list_tasks", { queue: "bytes/" })).content[0].text.includes(`"value":${value}`),
  );
});

test("a claim leaves out saved state that would flood a context, and says so", async () => {
  const queue = await queueOf({ id: "1" });
  const first = presented(await claim(queue));
  const set = { big: "x".repeat(40_000), step: 2 };
  await ok("write_state", { ...first, seq: 1, set, then: "release" });
  const { state, advice } = await claim(queue);
  assert.deepEqual(state, { step: 2 });
  assert.match(advice, /`state` is NOT complete: call read_state/);
});

const taskOf = async (queue, id, args) => (await ok("list_tasks", { queue, id, ...args })).tasks[0];

test("a Retry-After is waited out without using an attempt", async () => {
  const queue = await queueOf({ id: "1", max_attempts: 1 });
  await ok("suspend_task", { ...presented(await claim(queue)), delay_ms: 1 });
  const second = await claim(queue, { wait_ms: 30_000 });
  assert.equal(second.task.attempt, 1);
  assert.doesNotMatch(second.advice, /half-done/);
  const suspending = { ...presented(second), delay_ms: 600_000 };
  assert.equal((await ok("suspend_task", suspending)).status, "delayed");
  assert.equal((await ok("suspend_task", suspending)).replayed, true);
  assert.equal((await taskOf(queue, "1")).waiting_for.reason, "delay");
  await refused("no_task", "claim_task", claiming(queue));
});

test("a failure can say when to try again", async () => {
  const queue = await queueOf({ id: "1" });
  const grant = await claim(queue);
  await ok("finish_task", { ...presented(grant), error: "busy", retry_ms: 600_000 });
  assert.ok((await taskOf(queue, "1")).ready_at >= grant.acquired_at + 600_000);
});

test("a task waits for its sub-task, and goes on from what it saved", async () => {
  const queue = await queueOf({ id: "parent" });
  const parent = presented(await claim(queue));
  await ok("write_state", { ...parent, seq: 1, set: { split: true } });
  const suspending = { ...parent, enqueue: { queue, tasks: [{ id: 7 }] } };
  const { text } = await refused("invalid_request", "suspend_task", {
    ...suspending,
    until: ["7"],
  });
  assert.ok(text.includes(`send "${queue}7"`), text);
  const { status, added } = await ok("suspend_task", { ...suspending, until: [`${queue}7`] });
  assert.deepEqual([status, added], ["blocked", 1]);

  const awaited = taskOf(queue, "7", { wait_ms: 30_000 });
  await ok("finish_task", { ...presented(await claim(queue)), result: { n: 2 } });
  assert.deepEqual((await awaited).value, { n: 2 });
  const { task, state } = await claim(queue);
  assert.deepEqual([task.id, task.attempt, state], ["parent", 1, { split: true }]);
});

test("a task won after a wait says to renew it, and uses no attempt if nobody does", async () => {
  const queue = await queueOf({ id: "1", max_attempts: 1, delay_ms: 600_000 });
  const waiting = claim(queue, { wait_ms: 45_000 });
  const idle = "SELECT 1 FROM idle_queues WHERE name = ?";
  await eventually(async () => (await server.sql(idle, [queue])).results.length > 0);
  await root.http("POST", "/v1/tasks/retry", { queue, ids: ["1"] });
  const grant = await waiting;
  assert.equal(grant.provisional, true);
  assert.match(grant.advice, /call renew_lease now/);
  await expire(server, grant);
  assert.equal((await claim(queue)).task.attempt, 1);
});

test("a reopened task does not come with its earlier run's state", async () => {
  const queue = await queueOf({ id: "1" });
  const first = presented(await claim(queue));
  await ok("finish_task", { ...first, result: { run: 1 } });
  await root.http("POST", "/v1/reopen", first);
  assert.deepEqual((await claim(queue)).state, {});
});
