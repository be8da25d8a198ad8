// Ten thousand held leases: what the page shows, and what it costs the database.

import assert from "node:assert/strict";
import { before, test } from "node:test";
import { eventually, expectText, expectTexts, leaseLinks, press, setStage } from "./stage.mjs";

const { server, call, open } = await setStage({ probe: true });
const names = Array.from({ length: 10_000 }, (_, n) => `task/${String(n).padStart(5, "0")}`);
before(async () => {
  for (let from = 0; from < names.length; from += 250) {
    const leases = names.slice(from, from + 250);
    await call("/v1/acquire", { leases, holder: `worker-${from / 250}`, ttl_ms: 86_400_000 });
  }
});

// Opens the page with its clock stopped, and gives a function that lets its time pass and counts its requests.
async function openWithClock(t, at) {
  const page = await open(t, { at, stopClock: true });
  await leaseLinks(page).first().waitFor();
  await page.locator(".tiles").waitFor();
  await page.evaluate(() => {
    const send = window.fetch;
    Object.assign(window, { sent: 0, unanswered: 0 });
    window.fetch = async (...request) => {
      window.sent += 1;
      window.unanswered += 1;
      const response = await send(...request);
      const text = await response.text();
      window.unanswered -= 1;
      return {
        ok: response.ok,
        status: response.status,
        headers: response.headers,
        text: () => text,
      };
    };
  });
  async function pass(steps, stepMs) {
    const before = await page.evaluate(() => window.sent);
    for (let step = 0; step < steps; step++) {
      await page.clock.runFor(stepMs);
      await eventually(async () => assert.equal(await page.evaluate(() => window.unanswered), 0));
    }
    return (await page.evaluate(() => window.sent)) - before;
  }
  return { page, pass };
}

test("ten thousand leases are counted, and paged both ways", async (t) => {
  const page = await open(t);
  await expectText(page.locator(".tiles"), /Leases held10,000/);
  await expectTexts(leaseLinks(page), names.slice(0, 25));
  await press(page, "Next");
  await expectTexts(leaseLinks(page), names.slice(25, 50));
  await press(page, "Previous");
  await expectTexts(leaseLinks(page), names.slice(0, 25));
});

test("the last of ten thousand leases is found by its name", async (t) => {
  const page = await open(t);
  await page.getByLabel("Name starts with").fill("task/09999");
  await press(page, "Filter");
  await expectTexts(leaseLinks(page), ["task/09999"]);
});

test("the last of ten thousand leases are found by their holder", async (t) => {
  const page = await open(t);
  await page.getByLabel("Holder is").fill("worker-39");
  await press(page, "Filter");
  await expectTexts(leaseLinks(page), names.slice(9750, 9775));
});

test("an open tab reads under 50 rows a second and writes none", async (t) => {
  const { pass } = await openWithClock(t, { lease: names[0] });
  await server.probe("/reset", {});
  assert.ok((await pass(60, 1000)) >= 30, "the page went on refreshing");
  const metas = (await server.probe("/trips")).trips.flatMap((trip) =>
    trip.statements.map((one) => one.meta),
  );
  const total = (name) => metas.reduce((sum, meta) => sum + (meta?.[name] ?? 0), 0);
  assert.ok(total("rows_read") < 50 * 60, `read ${total("rows_read")} rows in a minute`);
  assert.equal(total("rows_written"), 0);
});

test("a filter that scans is not repeated every few seconds", async (t) => {
  const { page, pass } = await openWithClock(t, { holder: "worker-39" });
  await expectText(page.locator("#leases"), /refreshed every 8 min/);
  assert.equal(await pass(6, 10_000), 0);
});

test("a hidden tab asks nothing, and catches up when shown", async (t) => {
  const { page, pass } = await openWithClock(t);
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await setHidden(true);
  assert.equal(await pass(6, 10_000), 0);
  await setHidden(false);
  assert.ok((await pass(1, 100)) > 0);
});

test("a tab that nobody touches slows down", async (t) => {
  const { page, pass } = await openWithClock(t);
  await page.clock.fastForward("11:00");
  await pass(1, 1000);
  await expectTexts(page.locator("#pulse"), ["Idle"]);
  assert.ok((await pass(12, 5000)) <= 2);
});
