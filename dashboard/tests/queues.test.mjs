import assert from "node:assert/strict";
import { test } from "node:test";
import {
  cells,
  claim,
  complete,
  countsOf,
  enqueue,
  fillWithEveryStatus,
  numbered,
  openQueue,
  presented,
  taskRow,
} from "./queueing.mjs";
import {
  acquire,
  call,
  dialog,
  expectText,
  expectTexts,
  findOutOfSight,
  mint,
  open,
  pass,
  press,
} from "./stage.mjs";

test("a new queue shows within 3 s, and then its progress", async (t) => {
  const page = await open(t, { at: { view: "queues", prefix: "rated/" } });
  await expectText(page.locator("#queues"), /No queues here/);
  await enqueue("rated/", numbered(10));
  await pass(page, 3000);
  await expectText(page.locator("#queues tbody"), /^rated\/0 of 10 completed/);
  await complete("rated/");
  await complete("rated/");
  await pass(page, 3000);
  await expectText(page.locator("#queues tbody"), /2 of 10 completed/);
});

test("tasks show their attempts and last error, and what blocks them", async (t) => {
  await fillWithEveryStatus("mixed/");
  const page = await openQueue(t, "mixed/");
  await expectText(taskRow(page, "failed"), /1 of 3.*<b>no such page<\/b>/);
  await expectText(taskRow(page, "running"), /runningworker/);
  await expectText(taskRow(page, "delayed"), /delayedwaits until /);
  await page.getByRole("link", { name: "1 blocked" }).click();
  await expectTexts(cells(page, "Status"), ["blockedwaits for failed, which has failed"]);
  await cells(page, "Status").getByRole("link").click();
  await expectTexts(page.locator("#lease-name"), ["mixed/failed"]);
  await expectText(page.locator("#history tbody tr").first(), /failedworker.*no such page/);
  await page.getByRole("img", { name: /then failed$/ }).waitFor();
});

test("a payload is shown byte for byte, and tasks are paged", async (t) => {
  const payload = '{"z": 1.0, "id": 9007199254740993}';
  await call("/v1/tasks", `{"queue": "paged/", "tasks": [{"id": "0", "payload": ${payload}}]}`);
  await enqueue("paged/", numbered(25));
  const page = await openQueue(t, "paged/");
  await expectTexts(page.locator("#tasks pre"), [payload]);
  await press(page.locator("#tasks"), "Next");
  await expectTexts(cells(page, "Task"), ["1024"]);
});

test("a queue says who has paused it", async (t) => {
  await enqueue("site/paused/", numbered(1));
  const page = await openQueue(t, "site/paused/");
  await acquire("site/", "migrator");
  await pass(page, 3000);
  await expectText(page.locator("#queue-counts"), /^paused .* migrator is done with site\/\./);
});

test("an admin retries, cancels and purges single tasks", async (t) => {
  const running = await fillWithEveryStatus("single/");
  const page = await openQueue(t, "single/");
  for (const [verb, id, done] of [
    ["Retry", "failed", "Retried"],
    ["Cancel", "running", "Cancelled"],
    ["Purge", "completed", "Purged"],
  ]) {
    await press(page, `${verb} ${id}`);
    await press(dialog(page), `${verb} tasks`);
    await expectTexts(page.locator("#notice"), [`${done} 1 task.`]);
  }
  await expectTexts(page.locator("#tasks .badge"), [
    "blocked",
    "delayed",
    "ready",
    "ready",
    "cancelled",
  ]);
  await call("/v1/write", { ...presented(running), set: { late: true } }, 409);
});

test("an action on a task that has moved on says that it changed nothing", async (t) => {
  await enqueue("moved-on/", numbered(1));
  const page = await openQueue(t, "moved-on/");
  await press(page, "Cancel 1000");
  await complete("moved-on/");
  await press(dialog(page), "Cancel tasks");
  await expectText(dialog(page).locator(".problem"), /Nothing was changed/);
});

test("an action on a status goes on until all such tasks, and no others, are changed", async (t) => {
  for (const from of [0, 1000, 2000]) await enqueue("bulk/", numbered(1000, from));
  await claim("bulk/");
  const page = await openQueue(t, "bulk/");
  await page.getByRole("link", { name: "2,999 ready" }).click();
  await press(page, "Cancel 2,999…");
  await press(dialog(page), "Cancel tasks");
  await expectTexts(page.locator("#notice"), ["Cancelled 2,999 tasks."]);
  const { ready, running, cancelled } = await countsOf("bulk/");
  assert.deepEqual([ready, running, cancelled], [0, 1, 2999]);
});

test("a purge takes an open task's state off the screen within 3 s", async (t) => {
  await enqueue("purged/", numbered(1));
  const grant = presented(await claim("purged/"));
  await call("/v1/write", { ...grant, set: { result: 1 }, then: "complete" });
  const page = await open(t, { at: { lease: grant.lease } });
  await expectTexts(page.locator("#state pre"), ["1"]);
  await call("/v1/tasks/purge", { queue: "purged/", status: "completed" });
  await pass(page, 3000);
  await expectTexts(page.locator("#state pre"), []);
});

test("a reader sees a queue, and no action", async (t) => {
  await fillWithEveryStatus("read-only/");
  const page = await open(t, { key: (await mint("queue-reader", "read", ["read-only/"])).key });
  await page.getByRole("link", { name: "Queues" }).click();
  await page.locator("#queues").getByRole("link", { name: "read-only/" }).click();
  await taskRow(page, "failed").waitFor();
  await page.locator(".statuses").waitFor();
  assert.deepEqual(await page.locator("#queue-pane button").allTextContents(), ["Close"]);
});

test("a phone shows all of a queue, and of the list of them", async (t) => {
  await fillWithEveryStatus("pocket/");
  const page = await openQueue(t, "pocket/", { viewport: { width: 360, height: 740 } });
  await taskRow(page, "failed").waitFor();
  assert.deepEqual(await page.evaluate(findOutOfSight), []);
  await page.keyboard.press("Escape");
  await page.locator("#queues td .progress").waitFor();
  assert.deepEqual(await page.evaluate(findOutOfSight), []);
});
