import assert from "node:assert/strict";
import { before, test } from "node:test";
import { eventually, expectText, expectTexts, leaseLinks, setStage } from "./stage.mjs";

const { server, call, open, acquire } = await setStage();
before(async () => {
  const stale = await acquire("look/board", "planner-1");
  await call("/v1/revoke", { lease: stale.lease, token: stale.token });
  await call("/v1/write", { ...(await acquire("look/board", "planner-2")), set: { plan: [1, 2] } });
  await call("/v1/write", { ...stale, set: { plan: [] } }, 409);
  await call("/v1/release", { ...(await acquire("look/done", "worker")), complete: true });
  await acquire("look/lapsed", "worker", { ttl_ms: 1000 });
});

const expectFocus = (page, text) =>
  eventually(async () =>
    assert.equal(await page.evaluate(() => document.activeElement.textContent), text),
  );

async function pressKeys(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

test("a lease is found, opened, revoked and closed with the keyboard alone", async (t) => {
  await acquire("keys/a", "one");
  const grant = await acquire("keys/b", "two");
  const page = await open(t, { key: null });
  await page.locator("#key:focus").waitFor();
  await page.keyboard.type(`${server.key}\n`);
  await leaseLinks(page).first().waitFor();
  await page.keyboard.type("/keys/\n");
  await expectTexts(leaseLinks(page), ["keys/a", "keys/b"]);
  await pressKeys(page, "ArrowDown", "ArrowDown", "Enter");
  await page.getByRole("button", { name: "Revoke…" }).waitFor();
  await pressKeys(page, "Tab", "Enter");
  await page.keyboard.type("by keyboard\n");
  await expectText(page.locator("#history"), /by keyboard/);
  assert.equal((await call("/v1/renew", grant, 409)).code, "lease_revoked");
  await pressKeys(page, "Escape");
  await page.locator("#detail").waitFor({ state: "hidden" });
  await expectFocus(page, "keys/b");
});

test("the focus stays on its lease while rows come in above it", async (t) => {
  await acquire("focus/m", "one");
  const page = await open(t, { at: { prefix: "focus/" } });
  await leaseLinks(page).focus();
  await acquire("focus/a", "two");
  await expectTexts(leaseLinks(page), ["focus/a", "focus/m"]);
  await expectFocus(page, "focus/m");
});

// Runs in the page: the contrast of every visible text against the nearest painted background.
function measureContrast() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const backdrop = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? backdrop(element.parentElement) : luminance(colour);
  };
  const hasText = (element) => [...element.childNodes].some((node) => node.nodeValue?.trim());
  const texts = [...document.body.querySelectorAll("*")]
    .filter((element) => hasText(element) && element.checkVisibility())
    .map((element) => {
      const pair = [luminance(getComputedStyle(element).color), backdrop(element)];
      return [element.textContent, (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05)];
    });
  return { isDark: backdrop(document.body) < 0.2, texts };
}

for (const colorScheme of ["light", "dark"]) {
  test(`all text has a contrast of 4.5 or more in ${colorScheme}`, async (t) => {
    const page = await open(t, { colorScheme, at: { prefix: "look/", lease: "look/board" } });
    await expectTexts(page.locator("#leases .badge"), ["held", "completed", "expired"]);
    await page.locator("#state pre").waitFor();
    const { isDark, texts } = await page.evaluate(measureContrast);
    assert.equal(isDark, colorScheme === "dark");
    assert.ok(texts.length > 50);
    assert.deepEqual(
      texts.filter(([, contrast]) => contrast < 4.5),
      [],
    );
  });
}

test("a phone's screen shows a lease without scrolling sideways", async (t) => {
  const page = await open(t, {
    viewport: { width: 390, height: 844 },
    at: { lease: "look/board" },
  });
  await page.locator("#state pre").waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});
