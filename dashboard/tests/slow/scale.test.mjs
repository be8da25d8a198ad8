// Ten thousand held leases: what the page shows, how soon, and what it costs the database.

import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import {
  acquire,
  call,
  expectText,
  expectTexts,
  expire,
  leaseLinks,
  leaveAlone,
  mint,
  open,
  pass,
  press,
  revoke,
  server,
} from "../stage.mjs";

const prefix = "task/";
const names = Array.from({ length: 10_000 }, (_, n) => prefix + String(n).padStart(5, "0"));
const grantOf = (lease) => call(`/v1/lease?lease=${lease}`);

async function rowsDuring(action) {
  await server.probe("/reset", {});
  await action();
  const { trips } = await server.probe("/trips");
  const metas = trips.flatMap((trip) => trip.statements.map((one) => one.meta));
  const total = (name) => metas.reduce((sum, meta) => sum + (meta?.[name] ?? 0), 0);
  return { read: total("rows_read"), written: total("rows_written") };
}

async function move(lease, holder) {
  await revoke(await grantOf(lease));
  await acquire(lease, holder);
}

describe("with ten thousand leases", () => {
  before(async () => {
    for (let from = 0; from < names.length; from += 250) {
      const leases = names.slice(from, from + 250);
      await call("/v1/acquire", { leases, holder: `worker-${from / 250}`, ttl_ms: 86_400_000 });
    }
    for (let from = 0; from < names.length; from += 1000) {
      const tasks = Array.from({ length: 1000 }, (_, n) => ({ id: `${from + n}` }));
      await call("/v1/tasks", { queue: "backlog/", tasks });
    }
    await server.cron();
  });

  test("they are counted and paged both ways, and a reload keeps the page", async (t) => {
    const page = await open(t, { key: (await mint("counter", "read", [prefix])).key });
    await expectText(page.locator("#stats"), /Leases held10,000\+/);
    await expectTexts(leaseLinks(page), names.slice(0, 25));
    await press(page, "Next");
    await expectTexts(leaseLinks(page), names.slice(25, 50));
    await page.reload();
    await expectTexts(leaseLinks(page), names.slice(25, 50));
    await press(page, "Previous");
    await expectTexts(leaseLinks(page), names.slice(0, 25));
    await page.goBack();
    await expectTexts(leaseLinks(page), names.slice(25, 50));
    await page.getByLabel("Name starts with").fill("task/0000");
    await press(page, "Filter");
    await expectTexts(leaseLinks(page), names.slice(0, 10));
  });

  test("the last of them are found by their holder", async (t) => {
    const page = await open(t, { at: { prefix } });
    await page.getByLabel("Holder is").fill("worker-39");
    await press(page, "Filter");
    await expectTexts(leaseLinks(page), names.slice(9750, 9775));
  });

  test("a holder's list loses and gains leases within 3 s, without a scan", async (t) => {
    await move("task/05000", "mover");
    await move("task/05001", "mover");
    await move("task/05002", "mover");
    const page = await open(t, { at: { prefix, holder: "mover", status: "held" } });
    await expectTexts(leaseLinks(page), ["task/05000", "task/05001", "task/05002"]);
    await move("task/05000", "another");
    await expire("task/05001");
    await move("task/04000", "mover");
    const { read } = await rowsDuring(() => pass(page, 3000));
    await expectTexts(leaseLinks(page), ["task/04000", "task/05002"]);
    assert.ok(read < 1000, `read ${read} rows`);
  });

  test("a status's list gains a lease within 3 s", async (t) => {
    const page = await open(t, { at: { prefix, status: "revoked" } });
    await revoke(await grantOf("task/06000"));
    await pass(page, 3000);
    await expectTexts(leaseLinks(page), ["task/06000"]);
  });

  test("a later page says that it may lack a match, until it has searched again", async (t) => {
    const page = await open(t, { at: { prefix, holder: "worker-30" } });
    await press(page, "Next");
    await expectTexts(leaseLinks(page), names.slice(7525, 7550));
    await acquire("task/07524+", "worker-30");
    await pass(page, 3000);
    await expectText(page.locator("#leases .note"), /Searched 3 s ago. Newer matches may be/);
    await leaveAlone(page, 20_000);
    await expectTexts(leaseLinks(page), ["task/07524+", ...names.slice(7525, 7549)]);
    await expectTexts(page.locator("#leases .note"), []);
  });

  test("totals of 2,000 show their age while nothing happens, and a change within 3 s", async (t) => {
    const { key } = await mint("two-thousand", "read", ["task/02", "task/03"]);
    const page = await open(t, { key });
    await pass(page, 6000);
    await expectTexts(page.locator(".age:visible"), ["As of 6 s ago"]);
    await revoke(await grantOf("task/02000"));
    await pass(page, 3000);
    await expectText(page.locator("#stats"), /Leases held1,999longest/);
    await expectTexts(page.locator(".age:visible"), []);
  });

  for (const [name, quietMs, at, limit] of [
    ["in use", 0, { prefix, lease: names[0] }, 200],
    ["untouched", 31_000, { prefix, lease: names[0] }, 50],
    ["untouched on a holder's list", 31_000, { prefix, holder: "worker-39" }, 50],
    ["in use on a queue", 0, { view: "queues", queue: "backlog/" }, 250],
    ["untouched on a queue", 31_000, { view: "queues", queue: "backlog/" }, 50],
  ]) {
    test(`a tab ${name} reads under ${limit} rows a second and writes none`, async (t) => {
      const page = await open(t, { at });
      await leaveAlone(page, quietMs);
      const { read, written } = await rowsDuring(() => pass(page, 24_000));
      t.diagnostic(`${Math.round(read / 24)} rows a second`);
      assert.ok(read > 0 && read < limit * 24, `read ${read} rows in 24 s`);
      assert.equal(written, 0);
      await expectTexts(page.locator("#pulse"), ["Live"]);
    });
  }

  test("the search for fenced writes says where it stopped, and goes on", async (t) => {
    await server.sql(`
      INSERT INTO events (nonce, at, type, lease, token, holder, principal)
      SELECT 1, at, 'released', lease, token, holder, principal FROM events WHERE type = 'acquired'`);
    const stale = await acquire("task/fenced-late", "sleeper");
    await revoke(stale);
    await call("/v1/write", { ...stale, set: { n: 1 } }, 409);
    const page = await open(t, { at: { view: "fenced" } });
    await expectText(page.locator("#fenced"), /^The history has been searched only up to /);
    await press(page, "Search on");
    await expectTexts(page.locator("#fenced tbody tr:first-child a, #fenced .note"), [stale.lease]);
  });
});
