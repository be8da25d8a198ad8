// No result floods a model's context, and what a result leaves out can be had in another call.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startAgent } from "./sdks.mjs";
import { presented, tools, unique } from "./support.mjs";

const { root, offered, result } = await startAgent();
const { ok, refused, acquire } = tools(async (name, args) => {
  const answer = await result(name, args);
  const bytes = Buffer.byteLength(answer.content[0].text);
  assert.ok(bytes < 52 * 1024, `${name} gave ${bytes} bytes`);
  return answer;
});

const numbered = (length, item) => Array.from({ length }, (_, n) => item(n));
const meta = { note: "x".repeat(4000) };

async function everyPage(tool, args, list) {
  const page = await ok(tool, args);
  const rest = page.next ? await everyPage(tool, { ...args, after: page.next }, list) : [];
  return [...page[list], ...rest];
}

test("a list leaves out long payloads, and a task alone has its own", async () => {
  const [queue, payload] = [`${unique("queue")}/`, { text: "x".repeat(20_000) }];
  const tasks = [...numbered(40, (n) => ({ id: `${n}`, payload })), { id: "short", payload: {} }];
  await ok("add_tasks", { queue, tasks });
  const page = await ok("list_tasks", { queue });
  assert.deepEqual([page.tasks.length, page.next, page.tasks[40].payload], [41, null, {}]);
  assert.deepEqual(
    [page.tasks[0].payload, page.tasks[0].left_out],
    [undefined, { payload: 20_011 }],
  );
  assert.match(page.advice, /call list_tasks with its `id`/);
  assert.deepEqual((await ok("list_tasks", { queue, id: "0" })).tasks[0].payload, payload);
});

test("pages that are cut short pass over nothing", async () => {
  const queue = `${unique("queue")}/`;
  const ids = numbered(300, (n) => `${1000 + n}`);
  await ok("add_tasks", { queue, tasks: ids.map((id) => ({ id, payload: "x".repeat(400) })) });
  for (const status of [undefined, "ready"]) {
    const tasks = await everyPage("list_tasks", { queue, status, limit: 1000 }, "tasks");
    assert.deepEqual(tasks.map(({ id }) => id).sort(), ids);
  }

  const grant = presented(await acquire());
  const set = Object.fromEntries(ids.map((id) => [id, "x".repeat(400)]));
  await ok("write_state", { ...grant, seq: 1, set });
  const entries = await everyPage("read_state", { lease: grant.lease, limit: 1000 }, "entries");
  assert.deepEqual(Object.fromEntries(entries.map(({ key, value }) => [key, value])), set);
});

test("a long result is left out of its task, and reads back whole in parts", async () => {
  const [queue, value] = [`${unique("queue")}/`, { text: 'é"😀'.repeat(20_000) }];
  await ok("add_tasks", { queue, tasks: [{ id: "1" }] });
  const grant = presented(await ok("claim_task", { queue, holder: "a", secret: unique("s") }));
  await ok("finish_task", { ...grant, result: value });
  const [task] = (await ok("list_tasks", { queue, id: "1" })).tasks;
  assert.deepEqual(task.left_out, { value: Buffer.byteLength(JSON.stringify(value)) });

  const reading = { lease: grant.lease, key: "result" };
  let text = "";
  for (let offset = 0; offset !== null; ) {
    const answer = await ok("read_state", { ...reading, offset });
    [text, offset] = [text + answer.part, answer.next_offset];
  }
  assert.deepEqual(JSON.parse(text), value);
  for (const offset of [-1, "next", 10, 10_000_000]) {
    assert.equal(
      (await refused("invalid_request", "read_state", { ...reading, offset })).field,
      "offset",
    );
  }
});

test("grants, holders and conflicts are bounded, and resume shows every grant in turn", async () => {
  const [directory, holder] = [`${unique("dir")}/`, unique("agent")];
  const leases = numbered(256, (n) => `${directory}${1000 + n}`);
  const { grants, not_shown } = await acquire({ lease: undefined, leases, holder, meta });
  assert.equal(grants.length + not_shown.grants, 256);

  await refused("held", "acquire_lease", { lease: directory, holder: "b" });
  await ok("list_leases", { lease: directory, limit: 1000 });
  const listed = await everyPage("list_leases", { prefix: directory, limit: 1000 }, "leases");
  assert.deepEqual(
    listed.map(({ lease }) => lease),
    leases,
  );

  const [resuming, regained] = [{ holder, secret: unique("s") }, []];
  for (let offset = 0; offset !== undefined; ) {
    const answer = await ok("resume", { ...resuming, offset });
    regained.push(...answer.grants);
    offset = answer.next_offset;
  }
  assert.deepEqual(
    regained.map(({ lease }) => lease),
    leases,
  );
  await root.http("POST", "/v1/renew", presented(regained[0]));
});

test("the ids that were there already are bounded", async () => {
  const args = { queue: "ids/", tasks: numbered(300, (n) => ({ id: `${n}`.padEnd(400, "x") })) };
  await ok("add_tasks", args);
  const { existing, not_shown } = await ok("add_tasks", args);
  assert.equal(existing.length + not_shown.existing, 300);
});

test("the schema allows as many names in `with` as the server does", async () => {
  const { tasks } = offered.find(({ name }) => name === "add_tasks").inputSchema.properties;
  const needing = (count) => ({
    queue: `${unique("queue")}/`,
    tasks: [{ id: "1", with: numbered(count, (n) => `file-${n}`) }],
  });
  await ok("add_tasks", needing(tasks.items.properties.with.maxItems));
  await refused("invalid_request", "add_tasks", needing(tasks.items.properties.with.maxItems + 1));
});
