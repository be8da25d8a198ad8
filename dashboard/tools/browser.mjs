// What the tests and the screenshot script share: Chromium, and a client to set the scene with.

import { chromium } from "playwright-core";
import { tools } from "../../scripts/lib/tools.mjs";

export async function launchChromium() {
  const executablePath = await tools.program({
    // The headless shell opens a page in half the time.
    names: ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"],
    env: "CHROMIUM",
    apt: ["chromium-headless-shell", "fonts-inter", "fonts-dejavu-core"],
  });
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} key
 */
export async function signIn(page, key) {
  await page.locator("#key").fill(key);
  await page.locator("#key").press("Enter");
}

/**
 * A function that GETs a path, or POSTs a body to it, and insists on the status.
 * @param {{url: string, key: string}} server
 * @returns {(path: string, body?: object | string, status?: number) => Promise<any>}
 */
export function client({ url, key }) {
  return async (path, body, status = 200) => {
    const response = await fetch(url + path, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${key}`, connection: "close" },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await response.text();
    if (response.status !== status) throw new Error(`${path} answered ${response.status}: ${text}`);
    return JSON.parse(text);
  };
}
