// What the page shows while it says "Live".

import assert from "node:assert/strict";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import {
  acquire,
  call,
  expectText,
  expectTexts,
  leaseLinks,
  leaveAlone,
  open,
  pass,
  press,
  queueFor,
  server,
  writeOften,
} from "./stage.mjs";

const values = (page) => page.locator("#state pre");
const pulse = (page) => page.locator("#pulse");

test("a lease appears and expires by itself, on the browser's own clock", async (t) => {
  const page = await open(t, { at: { prefix: "real" }, realTime: true });
  await expectText(page.locator("#leases"), /No lease matches/);
  await acquire("real", "planner", { ttl_ms: 1000 });
  await expectText(page.locator("#leases"), /realexpiredplanner/);
});

test("a waiter, a renewal and a new holder each show within 3 s", async (t) => {
  const grant = await acquire("live", "planner");
  const page = await open(t, { at: { prefix: "live", lease: "live" } });
  const { waiting } = await queueFor(t, "live", "standby");
  await call("/v1/renew", { ...grant, ttl_ms: 5_400_000 });
  await pass(page, 3000);
  await expectText(page.locator("#leases"), /liveheldplanner1 h (2\d|30) min1 waiting/);
  await expectText(page.locator(".queue"), /^standbysince/);
  await call("/v1/release", grant);
  await waiting;
  await pass(page, 3000);
  await expectText(page.locator("#leases"), /liveheldstandby/);
});

for (const writes of [300, 1100]) {
  test(`an open lease's next holder shows within 3 s of ${writes} writes`, async (t) => {
    const lease = `written-${writes}`;
    const grant = await acquire(lease, "old");
    const page = await open(t, { at: { prefix: lease, lease } });
    await writeOften(grant, writes);
    await pass(page, 3000);
    await expectTexts(values(page), ["99"]);
    await call("/v1/release", grant);
    await acquire(lease, "new");
    await pass(page, 3000);
    await expectText(page.locator("#lease-facts"), /Holdernew/);
    await expectText(page.locator("#history tbody tr").first(), /acquirednew/);
  });
}

test("stored state follows writes and deletes", async (t) => {
  const grant = await acquire("changing", "writer");
  await call("/v1/write", { ...grant, set: { a: 1, b: 2 } });
  const page = await open(t, { at: { lease: "changing" } });
  await expectTexts(values(page), ["1", "2"]);
  await call("/v1/write", { ...grant, seq: 2, set: { b: 3 }, delete: ["a"] });
  await pass(page, 3000);
  await expectTexts(values(page), ["3"]);
});

test("a restore from a copy takes away, within 3 s, what came after it", async (t) => {
  const copy = mkdtempSync(join(tmpdir(), "fencepost-copy-"));
  t.after(() => rmSync(copy, { recursive: true }));
  cpSync(server.storage, copy, { recursive: true });
  await call("/v1/write", { ...(await acquire("restored", "writer")), set: { a: 1 } });
  const page = await open(t, { at: { prefix: "restored", lease: "restored" } });
  const traces = page.locator("#leases tr a, #state pre, #history .badge");
  await expectTexts(traces, ["restored", "1", "written", "acquired"]);
  await server.kill();
  rmSync(server.storage, { recursive: true });
  cpSync(copy, server.storage, { recursive: true });
  await server.start();
  await pass(page, 3000);
  await expectTexts(traces, []);
  await expectTexts(pulse(page), ["Live"]);
});

test("Refresh reads again even what the history says is unchanged", async (t) => {
  await call("/v1/write", { ...(await acquire("edited", "writer")), set: { a: 1 } });
  const page = await open(t, { at: { lease: "edited" } });
  await expectTexts(values(page), ["1"]);
  await server.sql("UPDATE state SET value = '2' WHERE lease = 'edited'");
  await press(page, "Refresh");
  await expectTexts(values(page), ["2"]);
});

test("an untouched tab still shows a change within 3 s, and the age of its list", async (t) => {
  const leases = Array.from({ length: 20 }, (_, n) => `untouched/${n}`);
  const { grants } = await call("/v1/acquire", { leases, holder: "h", ttl_ms: 3_600_000 });
  const page = await open(t, { at: { prefix: "untouched/" } });
  await leaveAlone(page, 300_000);
  await pass(page, 6000);
  await expectText(page.locator("#leases-age"), /^As of \d s ago$/);
  await call("/v1/release", grants[0]);
  await pass(page, 3000);
  await expectText(page.locator("#leases"), /untouched\/0released/);
});

test("an idle tab slows down and says so, and catches up at a touch", async (t) => {
  const page = await open(t, { at: { prefix: "idle" } });
  await leaveAlone(page, 11 * 60_000);
  await acquire("idle", "h");
  assert.equal(await pass(page, 20_000, 10_000), 0);
  await expectTexts(page.locator("#pulse, #leases-age"), ["Idle", "As of 20 s ago"]);
  await page.mouse.move(5, 5);
  await expectTexts(page.locator("#pulse, #leases tr a"), ["Live", "idle"]);
});

test("a hidden tab asks nothing, and catches up when shown", async (t) => {
  const page = await open(t, { at: { prefix: "hidden" } });
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await setHidden(true);
  await acquire("hidden", "h");
  assert.equal(await pass(page, 60_000, 20_000), 0);
  await expectTexts(pulse(page), ["Updating"]);
  await setHidden(false);
  await expectTexts(leaseLinks(page), ["hidden"]);
  await expectTexts(pulse(page), ["Live"]);
});
