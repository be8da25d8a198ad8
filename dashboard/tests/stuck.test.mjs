// What a queue is doing, and why it is not moving.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  claim,
  complete,
  enqueue,
  fail,
  numbered,
  openQueue,
  presented,
  queueOf,
} from "./queueing.mjs";
import {
  acquire,
  call,
  dialog,
  expectText,
  expectTexts,
  findOutOfSight,
  open,
  PHONE,
  pass,
  press,
  server,
} from "./stage.mjs";

const state = (page, queue) => page.locator(`#queues tr[data-key="${queue}"] [data-label="State"]`);
const openList = (t, prefix, look) => open(t, { at: { view: "queues", prefix }, ...look });

test("the list marks the stuck queues and gives each one's cause, on a phone too", async (t) => {
  for (const name of ["paused", "held", "deserted", "slow", "limited"]) {
    await enqueue(`why/${name}/`, numbered(4));
  }
  await call("/v1/queues", { queue: "why/paused/", paused: true });
  await acquire("why/held/", "migrator");
  await server.sql("UPDATE tasks SET due_at = due_at - 60000 WHERE queue = 'why/deserted/'");
  await claim("why/slow/");
  await call("/v1/queues", { queue: "why/limited/", concurrency: 1 });
  await claim("why/limited/");
  await acquire("why-schema", "dba");
  await enqueue("why/needy/", [{ id: "a", with: ["why-schema"] }]);
  await enqueue("why/later/", [{ id: "a", delay_ms: 3_600_000 }]);
  await enqueue("why/asking/", numbered(1));
  await call("/v1/suspend", { ...presented(await claim("why/asking/")), until: ["why-approval"] });
  const page = await openList(t, "why/", PHONE);
  for (const [name, words] of Object.entries({
    paused: /^paused No task starts until an admin resumes it/,
    held: /^paused No task starts until migrator is done with why\/held\//,
    deserted: /^stuck No worker has claimed a task yet/,
    slow: /^working 1 running/,
    limited: /^working 1 running.*at its limit/,
    needy: /^stuck The next task waits for why-schema, which dba holds/,
    later: /^waiting The next task waits until /,
    asking: /^stuck The next task waits for why-approval to be completed/,
  })) {
    await expectText(state(page, `why/${name}/`), words);
    assert.ok(await state(page, `why/${name}/`).isVisible());
  }
  assert.deepEqual(await page.evaluate(findOutOfSight), []);
});

test("a queue that cannot finish says why, and gives no time left", async (t) => {
  await enqueue("doomed/", [{ id: "a", priority: 1 }, { id: "b", after: ["a"] }, ...numbered(4)]);
  await fail("doomed/");
  const page = await openList(t, "doomed/");
  await complete("doomed/");
  await pass(page, 6000);
  await expectTexts(state(page, "doomed/"), [
    "stuck It cannot finish: a task waits for a, which has failed.",
  ]);
});

test("a rate leaves out the time in which nobody worked", async (t) => {
  await enqueue("rested/", numbered(10));
  const page = await openList(t, "rested/");
  await pass(page, 10_000);
  await expectText(state(page, "rested/"), /No worker has claimed a task yet/);
  await claim("rested/");
  await pass(page, 2000);
  await expectText(state(page, "rested/"), /Measuring/);
  await complete("rested/");
  await pass(page, 2000);
  await complete("rested/");
  await pass(page, 2000);
  await expectTexts(state(page, "rested/"), ["working 1 running. 30 a minute, about 16 s left"]);
});

test("each status has a colour of its own, and a legend names them", async (t) => {
  await enqueue("coloured/", numbered(1));
  const page = await openList(t, "coloured/");
  await expectText(page.locator("#queues .legend"), /delayedblocked$/);
  const colours = await page
    .locator("#queues .legend [data-status]")
    .evaluateAll((all) => all.map((one) => getComputedStyle(one).backgroundColor));
  assert.equal(new Set(colours).size, 7);
});

test("an admin pauses and resumes a queue", async (t) => {
  await enqueue("pausing/", numbered(1));
  const page = await openQueue(t, "pausing/");
  for (const [verb, paused] of [
    ["Pause", true],
    ["Resume", false],
  ]) {
    await press(page, `${verb}…`);
    await press(dialog(page), verb);
    await expectTexts(page.locator("#notice"), [`${verb}d pausing/.`]);
    assert.equal((await queueOf("pausing/")).paused, paused);
  }
});

test("an admin edits a queue's settings, and leaves another's change alone", async (t) => {
  await call("/v1/queues", { queue: "tuned/", concurrency: 2, keep_ms: 1000 });
  const page = await openQueue(t, "tuned/");
  const settings = page.locator("#queue-counts dd");
  await expectTexts(settings, ["at most 2", "no limit", "for 1 s"]);
  await press(page, "Settings…");
  await call("/v1/queues", { queue: "tuned/", keep_ms: 7_200_000 });
  await page.getByLabel("running at once").fill("");
  await page.getByLabel("started in a period").fill("5");
  await page.getByLabel("That period").fill("30");
  await press(dialog(page), "Save");
  await expectTexts(settings, ["no limit", "at most 5 in 30 s", "for 2 h 0 min"]);
});
