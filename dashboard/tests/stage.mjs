// One server and one Chromium for all the tests, so each test keeps to names of its own. A page's
// clock stands still until `pass` moves it: "within 3 s" is exact, however busy the machine is.

import assert from "node:assert/strict";
import path from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startServer } from "../../tests/server/server.mjs";
import { client, launchChromium, signIn } from "../tools/browser.mjs";

const PATIENCE_MS = 60_000;

const browser = await launchChromium();
export const server = await startServer({ assets: true, probe: true });
after(async () => {
  await browser.close();
  await server.stop();
});

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

export const call = client(server);

export const acquire = (lease, holder, terms) =>
  call("/v1/acquire", { lease, holder, ttl_ms: 3_600_000, ...terms });

export const mint = (name, role, prefixes) => call("/v1/keys", { name, role, prefixes });

export const revoke = ({ lease, token }) => call("/v1/revoke", { lease, token });

export async function writeOften({ lease, token, secret }, times) {
  for (let done = 0; done < times; done += 100) {
    const write = (_, n) => ({ op: "write", lease, token, secret, seq: done + n + 1, set: { n } });
    await call("/v1/batch", { ops: Array.from({ length: 100 }, write) });
  }
}

// Takes a place in a lease's queue until the test ends.
export async function queueFor(t, lease, holder) {
  const secret = crypto.randomUUID();
  const waiting = acquire(lease, holder, { secret, wait_ms: 60_000 }).catch(() => {});
  t.after(() => call("/v1/leave", { secret }));
  const places = () => server.sql("SELECT 1 FROM waiters WHERE holder = ?", [holder]);
  await eventually(async () => assert.equal((await places()).results.length, 1));
  return { waiting };
}

// Ends a grant as time would, with no event.
export const expire = (lease) =>
  server.sql("UPDATE leases SET expires_at = acquired_at + 1 WHERE name = ?", [lease]);

// Runs in the page. An answer counts once its body is in, so all that follows from it has happened.
function countRequests() {
  const send = window.fetch;
  Object.assign(window, { sent: 0, unanswered: 0 });
  window.fetch = async (...request) => {
    window.sent += 1;
    window.unanswered += 1;
    try {
      const response = await send(...request);
      const text = await response.text();
      return Object.assign(response, { text: () => text });
    } finally {
      window.unanswered -= 1;
    }
  };
}

// Any script error, policy violation or request to another host fails the test.
export async function open(t, options = {}) {
  const { at = {}, url = server.url, key = server.key, realTime, ...look } = options;
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...look });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  t.after(async () => {
    const folder = process.env.DASHBOARD_SCREENSHOTS;
    if (folder)
      await page.screenshot({ path: path.join(folder, `${t.name.replace(/\W+/g, "-")}.png`) });
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.addInitScript(countRequests);
  if (!realTime) await page.clock.pauseAt(Date.now() + 3_600_000);
  await page.goto(`${url}/#${new URLSearchParams(at)}`);
  if (key) await signIn(page, key);
  await settle(page);
  return page;
}

// Retries an assertion until it holds.
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(20)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export const settle = (page) =>
  eventually(async () => assert.equal(await page.evaluate(() => window.unanswered), 0));

// Lets the page's time pass, with every request answered at once. Gives how many it sent.
export async function pass(page, ms, stepMs = 2000) {
  const sent = () => page.evaluate(() => window.sent);
  await settle(page);
  const before = await sent();
  for (let left = ms; left > 0; left -= stepMs) {
    await page.clock.runFor(Math.min(left, stepMs));
    await settle(page);
  }
  return (await sent()) - before;
}

// Jumps ahead, to where nobody has touched the page for this long.
export async function leaveAlone(page, ms) {
  await page.clock.fastForward(ms);
  await settle(page);
}

export const expectTexts = (locator, texts) =>
  eventually(async () => assert.deepEqual(await locator.allTextContents(), texts));

export const expectText = (locator, pattern) =>
  eventually(async () => assert.match(await locator.textContent(), pattern));

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export const leaseLinks = (page) => page.locator("#leases tr a");

export const dialog = (page) => page.getByRole("dialog");

// Runs in the page: the texts and controls that are cut off, or lie beyond the screen's edge.
export function findOutOfSight() {
  return [...document.querySelectorAll("td, dd, button, input, select")]
    .filter((element) => element.checkVisibility())
    .filter((element) => {
      const { left, right } = element.getBoundingClientRect();
      return left < 0 || right > innerWidth || element.scrollWidth > element.clientWidth + 1;
    })
    .map((element) => element.outerHTML);
}
