// One task: finding it, and its page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { cells, complete, enqueue, fail, openQueue } from "./queueing.mjs";
import { call, dialog, expectText, expectTexts, open, pass, press } from "./stage.mjs";

const fact = (page, label) => page.locator(`#lease-facts [data-key="${label}"] dd`);

test("a failed task's page says so, retries it and leads back to its queue", async (t) => {
  await enqueue("own-page/", [{ id: "a", payload: { url: "/x" }, max_attempts: 3 }]);
  await fail("own-page/", "not found");
  const page = await open(t, { at: { lease: "own-page/a" } });
  await expectTexts(fact(page, "Status"), ["failed"]);
  await expectTexts(fact(page, "Attempts"), ["1 of 3"]);
  await expectTexts(page.locator("#lease-facts pre"), ['{"url":"/x"}', "not found"]);
  await press(page, "Retry a");
  await press(dialog(page), "Retry tasks");
  await expectTexts(fact(page, "Status"), ["ready"]);
  await fact(page, "Task of").getByRole("link").click();
  await expectTexts(cells(page, "Task"), ["a"]);
});

test("a task that is added again after a purge shows nothing of the old one", async (t) => {
  await enqueue("again/", [{ id: "a" }]);
  await complete("again/");
  const page = await open(t, { at: { lease: "again/a" } });
  await expectTexts(page.locator("#history .badge"), ["completed", "acquired"]);
  await call("/v1/tasks/purge", { queue: "again/" });
  await enqueue("again/", [{ id: "a" }]);
  await pass(page, 3000);
  await expectTexts(page.locator("#lease-pane .badge"), ["ready"]);
  assert.doesNotMatch(await page.locator("#lease-pane").textContent(), /worker|Reopen/);
  await press(page, "Show them");
  await expectTexts(page.locator("#history .badge"), ["completed", "acquired"]);
});

test("a task is found by the path that it was added as, or by its whole name", async (t) => {
  const id = "src_a.rs~bdfc5619650b795d1ffe";
  await enqueue("sought/", [{ id }, { id: "7" }]);
  const page = await openQueue(t, "sought/");
  for (const [text, found] of [
    ["src/a.rs", [id]],
    ["sought/7", ["7"]],
    ["sought/src/a.rs", [id]],
    ["src/b.rs", []],
  ]) {
    await page.getByLabel("Find a task").fill(text);
    await page.keyboard.press("Enter");
    await expectTexts(cells(page, "Task"), found);
  }
  await page.getByLabel("Queue starts with").fill("sought/src/a.rs");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Look for the task src/a.rs in sought/" }).click();
  await expectTexts(cells(page, "Task"), [id]);
});

test("an error has the table's width, and a traceback's preview has its last line", async (t) => {
  const frames = '  File "job.py", line 7, in run\n    step()\n'.repeat(20);
  await enqueue("traced/", [{ id: "a" }]);
  await fail("traced/", `Traceback (most recent call last):\n${frames}KeyError: 'price'\n`);
  const page = await openQueue(t, "traced/", { viewport: { width: 1280, height: 800 } });
  const error = cells(page, "Last error").locator("pre");
  await expectTexts(error, ["Traceback (most recent call last):\n…\nKeyError: 'price'"]);
  assert.ok((await error.boundingBox()).width > 550);
  await cells(page, "Last error").getByRole("button").click();
  await expectText(error, /job\.py/);
});
