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
  server,
  settle,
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

test("a holder's shared grant is found among more than a hundred, and its own exclusive ones", async (t) => {
  const share = (_, n) => ({
    op: "acquire",
    lease: `crowd/${100 + n}`,
    holder: "crowd",
    ttl_ms: 3_600_000,
    mode: "shared",
  });
  for (const _ of [1, 2]) await call("/v1/batch", { ops: Array.from({ length: 60 }, share) });
  await acquire("crowd/zebra", "loner", { mode: "shared" });
  const page = await open(t, { at: { prefix: "crowd/", holder: "loner" } });
  const holds = page.locator('#unlisted td[data-label="Holds"]');
  await expectTexts(holds, ["crowd/zebra"]);
  await expectText(page.locator("#leases"), /^No exclusive grant matches/);
  const leases = Array.from({ length: 120 }, (_, n) => `crowd/own-${n}`);
  await call("/v1/acquire", { leases, holder: "loner", ttl_ms: 3_600_000 });
  await press(page, "Refresh");
  await page.getByRole("link", { name: "crowd/own-0" }).waitFor();
  await settle(page);
  await expectTexts(holds, ["crowd/zebra"]);
});

test("the tables under the list obey its filters", async (t) => {
  await call("/v1/release", await acquire("obey/book", "author"));
  await acquire("obey/book", "reader", { mode: "shared" });
  await acquire("obey/dir/", "owner");
  await queueFor(t, "obey/dir/file", "patient");
  const page = await open(t, { at: { prefix: "obey/" } });
  const shown = page.locator(
    '.list td:is([data-label="Status"], [data-label="Holder"], [data-label="Waiter"])',
  );
  for (const [filter, texts] of [
    ["holder=owner", ["held", "owner"]],
    ["holder=patient", ["patient"]],
    ["status=released", ["released", "author"]],
    ["status=held", ["held", "owner", "reader"]],
  ]) {
    await page.goto(`${server.url}/#prefix=obey/&${filter}`);
    await settle(page);
    await expectTexts(shown, texts);
  }
});
