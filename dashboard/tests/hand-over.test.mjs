import assert from "node:assert/strict";
import { test } from "node:test";
import {
  acquire,
  call,
  dialog,
  expectText,
  expectTexts,
  expire,
  open,
  pass,
  press,
  queueFor,
} from "./stage.mjs";

const handOver = ({ lease, token }, reserve_for) =>
  call("/v1/revoke", { lease, token, reserve_for, reserve_ms: 3_600_000 });

async function askToHandOver(t, lease, successor) {
  const page = await open(t, { at: { lease } });
  await press(page, "Revoke…");
  await page.getByLabel("Hand over to").fill(successor);
  return page;
}

test("a hand-over of a grant that had ended does not say that it revoked it", async (t) => {
  await acquire("ended-first", "sleeper");
  const page = await askToHandOver(t, "ended-first", "rescuer");
  await expire("ended-first");
  await press(dialog(page), "Revoke");
  await expectText(
    page.locator("#notice"),
    /^The grant had already ended. Reserved ended-first for rescuer/,
  );
});

test("a repeat of a revoke whose answer was lost says that its hand-over stands", async (t) => {
  await acquire("repeated", "sleeper");
  const page = await askToHandOver(t, "repeated", "rescuer");
  const loseAnswer = async (route) => {
    await route.fetch();
    await route.abort();
  };
  await page.route("**/v1/revoke", loseAnswer, { times: 1 });
  await press(dialog(page), "Revoke");
  await expectText(dialog(page).locator(".problem"), /may or may not/);
  await press(dialog(page), "Revoke");
  await expectText(page.locator("#notice"), /^repeated had already been handed over to rescuer/);
});

test("a revoke offers the waiters, and the chosen one gets the lease", async (t) => {
  await acquire("offered", "sleeper");
  await queueFor(t, "offered", "first-in-line");
  const { waiting } = await queueFor(t, "offered", "second-in-line");
  const page = await open(t, { at: { lease: "offered" } });
  await press(page, "Revoke…");
  await expectTexts(page.locator(".offers button"), ["first-in-line", "second-in-line"]);
  await press(dialog(page), "second-in-line");
  await press(dialog(page), "Revoke");
  assert.equal((await waiting).holder, "second-in-line");
  await expectText(page.locator("#notice"), /^Revoked offered, and reserved it for second-in-line/);
});

test("an admin ends a reservation for a mistyped name, but not a later one", async (t) => {
  await handOver(await acquire("mistyped", "sleeper"), "rescuerr");
  const page = await open(t, { at: { lease: "mistyped" } });
  await press(page, "End reservation…");
  await handOver(await acquire("mistyped", "rescuerr"), "typo");
  await press(dialog(page), "End reservation");
  await expectText(dialog(page).locator(".problem"), /^Nothing was changed/);
  await press(dialog(page), "Cancel");
  await expectText(page.locator("#lease-facts"), /Reserved fortypo/);
  await press(page, "End reservation…");
  await press(dialog(page), "End reservation");
  await expectTexts(page.locator("#notice"), ["Ended the reservation of mistyped."]);
  await acquire("mistyped", "anyone");
});

for (const [reserved, wanted] of [
  ["kept-above/", "kept-above/src/a.rs"],
  ["kept-below/a.rs", "kept-below/"],
]) {
  test(`a waiter for ${wanted} shows the reservation of ${reserved} in its way`, async (t) => {
    await handOver(await acquire(reserved, "sleeper"), "absent");
    const page = await open(t, { at: { lease: wanted } });
    const { waiting } = await queueFor(t, wanted, `wants ${wanted}`);
    await pass(page, 4000);
    await expectTexts(page.locator('#overlap td[data-label^="Reserved"]'), ["absent", reserved]);
    await press(page, "End reservation…");
    await press(dialog(page), "End reservation");
    assert.equal((await waiting).lease, wanted);
  });
}

test("Back takes a question away with the lease that it was about", async (t) => {
  await acquire("back/a", "one");
  await acquire("back/b", "two");
  const page = await open(t, { at: { prefix: "back/", lease: "back/a" } });
  await page.getByRole("link", { name: "back/b" }).click();
  await expectText(page.locator("#lease-facts"), /Holdertwo/);
  await press(page, "Revoke…");
  await page.goBack();
  await expectTexts(page.locator("#lease-name, dialog"), ["back/a"]);
});
