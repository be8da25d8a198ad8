// examples/documents.py, checked against the service's own history. DOCUMENTS sets how many.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Client } from "fencepost";
import { startServer } from "../../tests/server/serve.mjs";

const count = Number(process.env.DOCUMENTS ?? 10);
const numbers = Array.from({ length: count }, (_, number) => number);

test(`${count} documents go through a model with limits, a kill, a freeze and an approval`, async (t) => {
  const server = await startServer();
  t.after(() => server.stop());
  const env = { ...process.env, FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
  const args = ["examples/documents.py", `${count}`];
  // It has a process group of its own, so that no worker outlives a test that is cut short.
  const child = spawn(process.env.PYTHON, args, { env, detached: true });
  t.after(() => child.stdout.readableEnded || process.kill(-child.pid, "SIGKILL"));
  const running = Promise.all([text(child.stdout), text(child.stderr)]);
  // Clean-up runs all along, so it has every chance to purge a result that is still needed.
  while (!(await Promise.race([running, setTimeout(1000)]))) await server.cron();
  const [stdout, stderr] = await running;
  t.diagnostic(stderr);

  const lines = stdout.trimEnd().split("\n");
  assert.deepEqual(lines.splice(0, 2).sort(), ["a worker is frozen", "a worker is killed"]);
  assert.deepEqual(lines, [
    `${numbers.reduce((sum, number) => sum + 2 + (number % 9), 0)} words, approved by the editor`,
    `the model answered ${count * 3} calls for ${count * 3} steps`,
    `it refused ${numbers.filter((each) => each % 10 === 7).length * 6} at will and 0 over its limits`,
    "the queue has emptied itself",
  ]);
  assert.match(stderr, /document-2' was lost/);

  const client = new Client({ env });
  const events = [];
  for (let page = { more: true }; page.more; events.push(...page.events)) {
    page = await client.events({ after: page.next, limit: 1000 });
  }
  const completed = events.filter(({ type }) => type === "completed");
  assert.equal(completed.length, count * 3 + 2);
  const [approval, merge] = completed.slice(-2);
  assert.match(`${approval.lease} ${approval.principal}`, /\/approval editor-/);
  assert.match(merge.lease, /\/merge$/);
});
