// examples/backlog.py, checked against the service's own history. The slow tests set TASKS to 5000.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client } from "fencepost";
import { startServer } from "../../tests/server/serve.mjs";

const count = Number(process.env.TASKS ?? 100);
const numbers = Array.from({ length: count }, (_, number) => number);

/** The events of single tasks, oldest first, each with its task's `id`. */
async function history(client) {
  const events = [];
  for (let page = { more: true }; page.more; events.push(...page.events)) {
    page = await client.events({ after: page.next, limit: 1000 });
  }
  return events.map((event) => ({ ...event, id: event.lease.split("/")[2] }));
}

test(`eight workers drain ${count} tasks, each completed once and in its turn`, async (t) => {
  const server = await startServer();
  t.after(() => server.stop());
  const env = { ...process.env, FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
  const args = ["examples/backlog.py", `${count}`];
  const { stdout } = await promisify(execFile)(process.env.PYTHON, args, { env });
  const [late, ...lines] = stdout.trimEnd().split("\n");
  assert.equal(late, `${count / 5} tasks arrive late`);
  assert.deepEqual(lines.splice(-3), [
    `${count} results add up to ${numbers.reduce((sum, number) => sum + number ** 2)}`,
    "poison failed after 2 attempts",
    `${count + 2} tasks are purged`,
  ]);
  const times = (words) => lines.filter((line) => line.includes(words)).length;
  assert.deepEqual([times("is killed"), times("is frozen")], [4, 1]);
  assert.ok(times("lost") >= 1);

  const client = new Client({ env });
  const events = await history(client);
  const completed = events.filter(({ type }) => type === "completed").map(({ id }) => id);
  assert.deepEqual(completed.sort(), [...numbers.map(String), "producer"].sort());
  const places = new Map(events.map(({ type, id }, at) => [`${type} ${id}`, at]).reverse());
  const started = (number) => places.get(`acquired ${number}`);
  for (const number of numbers.filter((each) => each % 10 === 9)) {
    assert.ok(started(number) > places.get(`completed ${number - 1}`), `${number} started early`);
  }
  const urgent = numbers.slice(0, (count * 4) / 5).filter((each) => each % 10 === 5);
  assert.ok(urgent.every((number) => started(number) < started(0)));
  assert.deepEqual(await Array.fromAsync(client.listLeases()), []);
  assert.deepEqual(await Array.fromAsync(client.listQueues()), []);
});
