// An action on tasks does what was confirmed, no more and no less.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  claim,
  complete,
  countsOf,
  enqueue,
  fail,
  numbered,
  openQueue,
  presented,
} from "./queueing.mjs";
import { call, dialog, expectText, expectTexts, press, settle } from "./stage.mjs";

async function ask(page, label) {
  await press(page, label);
  await settle(page);
}

async function confirm(page, verb, notice) {
  await press(dialog(page), `${verb} tasks`);
  await expectTexts(page.locator("#notice"), [notice]);
}

test("cancelling a queue catches a task that fails and comes round again meanwhile", async (t) => {
  await enqueue("churning/", numbered(3));
  const running = await claim("churning/");
  const page = await openQueue(t, "churning/");
  // The running task fails as soon as one request of the page's has been answered.
  await page.route("**/v1/tasks/cancel", async (route) => {
    const response = await route.fetch();
    await call("/v1/batch", { ops: [{ op: "fail", ...presented(running), error: "again" }] });
    await route.fulfill({ response });
  });
  await ask(page, "Cancel 3…");
  await confirm(page, "Cancel", "Cancelled 3 tasks.");
  assert.equal((await countsOf("churning/")).cancelled, 3);
});

test("a purge leaves the tasks that finished after it was counted", async (t) => {
  await enqueue("late-purge/", numbered(4));
  await complete("late-purge/");
  const page = await openQueue(t, "late-purge/");
  await complete("late-purge/");
  await ask(page, "Purge 1…");
  await complete("late-purge/");
  await fail("late-purge/");
  await confirm(page, "Purge", "Purged 1 task.");
  const { tasks } = await call("/v1/tasks?queue=late-purge/");
  assert.deepEqual(
    tasks.map(({ id }) => id),
    ["1001", "1002", "1003"],
  );
});

test("a retry leaves the tasks that failed after it was counted", async (t) => {
  await enqueue("late-retry/", numbered(2));
  await fail("late-retry/");
  const page = await openQueue(t, "late-retry/");
  await ask(page, "Retry 1…");
  await fail("late-retry/");
  await confirm(page, "Retry", "Retried 1 task.");
  assert.equal((await countsOf("late-retry/")).failed, 1);
});

for (const [kind, label] of [
  ["one", "Cancel 1000"],
  ["all", "Cancel 1…"],
]) {
  test(`a late cancel of ${kind} running leaves another worker's run alone`, async (t) => {
    const queue = `late-cancel-${kind}/`;
    await enqueue(queue, numbered(1));
    const first = await claim(queue, "first");
    const page = await openQueue(t, queue, {
      at: { view: "queues", queue, task_status: "running" },
    });
    await ask(page, label);
    await call("/v1/release", presented(first));
    const second = await claim(queue, "second");
    await press(dialog(page), "Cancel tasks");
    await expectText(dialog(page).locator(".problem"), /^Nothing was changed. 1 task had moved on/);
    await call("/v1/renew", presented(second));
  });
}

test("on a slow link, Purge follows the chosen status at once", async (t) => {
  await enqueue("slow-link/", numbered(3));
  await complete("slow-link/");
  await complete("slow-link/");
  await fail("slow-link/");
  const page = await openQueue(t, "slow-link/");
  const purge = page.locator('#queue-counts [data-key="Purge"]');
  await expectTexts(purge, ["Purge 3…"]);
  await page.route("**/v1/**", () => {});
  await page.getByRole("link", { name: "1 failed" }).click();
  await expectTexts(purge, ["Purge 1…"]);
});

test("a purge says that it kept a task whose result is still needed", async (t) => {
  await enqueue("needed/", [{ id: "a" }, { id: "b" }, { id: "c", after: ["a"] }]);
  await complete("needed/");
  await complete("needed/");
  const page = await openQueue(t, "needed/");
  await ask(page, "Purge 2…");
  await press(dialog(page), "Purge tasks");
  await expectText(page.locator("#notice"), /^Purged 1 task. Kept 1 task that an unfinished/);
});
