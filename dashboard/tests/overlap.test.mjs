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
  await expectText(page.locator("#unlisted tbody"), /^editorrepo\/src\/a\.rs/);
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

test("the list shows shared grants within 3 s, however many exclusive ones there are", async (t) => {
  const leases = Array.from({ length: 150 }, (_, n) => `shelf/taken-${n}`);
  await call("/v1/acquire", { leases, holder: "writer", ttl_ms: 3_600_000 });
  await call("/v1/release", await acquire("shelf/atlas", "writer"));
  const page = await open(t, { at: { prefix: "shelf/" } });
  await acquire("shelf/atlas", "reader-1", { mode: "shared" });
  await acquire("shelf/atlas", "reader-2", { mode: "shared" });
  const last = await acquire("shelf/zoo", "reader-3", { mode: "shared" });
  await pass(page, 3000);
  const holds = page.locator('#unlisted td[data-label="Holds"]');
  await expectTexts(holds, ["shelf/atlas", "shelf/atlas", "shelf/zoo"]);
  await expectText(page.locator("#leases tbody tr").first(), /sharedreader-1, reader-2$/);
  await call("/v1/release", last);
  await pass(page, 3000);
  await expectTexts(holds, ["shelf/atlas", "shelf/atlas"]);
});
