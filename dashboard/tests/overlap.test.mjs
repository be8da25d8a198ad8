import assert from "node:assert/strict";
import { test } from "node:test";
import {
  acquire,
  call,
  dialog,
  expectText,
  expectTexts,
  open,
  pass,
  press,
  queueFor,
} from "./stage.mjs";

const cells = (page, label) => page.locator(`#overlap td[data-label="${label}"]`);

test("a waiter behind a directory shows under the list, and on both names", async (t) => {
  await acquire("repo/src/", "refactorer");
  const page = await open(t, { at: { prefix: "repo/", lease: "repo/src/" } });
  await queueFor(t, "repo/src/a.rs", "editor");
  await pass(page, 3000);
  await expectText(page.locator("#waiters-below tbody"), /^editorrepo\/src\/a\.rs/);
  await expectTexts(cells(page, "Waiter"), ["editor"]);
  await cells(page, "Wants").getByRole("link").click();
  await expectTexts(cells(page, "Holder"), ["refactorer"]);
  await expectTexts(cells(page, "Holds"), ["repo/src/"]);
  await expectText(page.locator("#lease-facts"), /editor/);
});

test("a lease shows its shared holders, and an admin revokes one of them", async (t) => {
  const first = await acquire("manual", "reader-1", { mode: "shared" });
  const page = await open(t, { at: { lease: "manual" } });
  const second = await acquire("manual", "reader-2", { mode: "shared" });
  await pass(page, 3000);
  await expectText(page.locator(".facts"), /^StatussharedHolders2$/);
  await expectTexts(cells(page, "Holder"), ["reader-1", "reader-2"]);
  assert.equal(await page.getByRole("img", { name: /still held$/ }).count(), 2);
  await press(page.locator("#overlap tr", { hasText: "reader-1" }), "Revoke…");
  await press(dialog(page), "Revoke");
  await expectTexts(cells(page, "Holder"), ["reader-2"]);
  await call("/v1/renew", first, 409);
  await call("/v1/renew", second);
});
