// One server and one Chromium for a test file.

import assert from "node:assert/strict";
import path from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startServer } from "../../tests/server/server.mjs";
import { client, launchChromium, signIn } from "../tools/browser.mjs";

const PATIENCE_MS = 60_000;

export async function setStage(options = {}) {
  const browser = await launchChromium();
  const server = await startServer({ assets: true, ...options });
  after(async () => {
    await browser.close();
    await server.stop();
  });
  const call = client(server);

  // Any script error, policy violation or request to another host fails the test.
  async function open(t, { at = {}, url = server.url, key = server.key, stopClock, ...look } = {}) {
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
    if (stopClock) {
      await page.clock.install();
      await page.clock.pauseAt(Date.now() + 3_600_000);
    }
    await page.goto(`${url}/#${new URLSearchParams(at)}`);
    if (key) await signIn(page, key);
    return page;
  }

  return {
    server,
    call,
    open,
    acquire: (lease, holder, terms) =>
      call("/v1/acquire", { lease, holder, ttl_ms: 3_600_000, ...terms }),
    mint: (name, role, prefixes) => call("/v1/keys", { name, role, prefixes }),
  };
}

// Retries an assertion until it holds.
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

export const expectTexts = (locator, texts) =>
  eventually(async () => assert.deepEqual(await locator.allTextContents(), texts));

export const expectText = (locator, pattern) =>
  eventually(async () => assert.match(await locator.textContent(), pattern));

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export const leaseLinks = (page) => page.locator("#leases tr a");
