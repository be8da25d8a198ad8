import assert from "node:assert/strict";
import { test } from "node:test";
import { fillWithEveryStatus } from "../queueing.mjs";
import {
  acquire,
  call,
  eventually,
  expectText,
  expectTexts,
  expire,
  findOutOfSight,
  leaseLinks,
  mint,
  open,
  PHONE,
  pass,
  press,
  queueFor,
  revoke,
  server,
  settle,
} from "../stage.mjs";

const stale = await acquire("look/board", "planner-1");
await revoke(stale);
await call("/v1/write", { ...(await acquire("look/board", "planner-2")), set: { plan: [1, 2] } });
await call("/v1/write", { ...stale, set: { plan: [] } }, 409);
await call("/v1/release", { ...(await acquire("look/done", "worker")), complete: true });
await acquire("look/lapsed", "worker");
await expire("look/lapsed");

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
  await page.locator("#lease-pane").waitFor({ state: "hidden" });
  await expectFocus(page, "keys/b");
});

test("the focus stays on its lease while rows come in above it", async (t) => {
  await acquire("focus/m", "one");
  const page = await open(t, { at: { prefix: "focus/" } });
  await leaseLinks(page).focus();
  await acquire("focus/a", "two");
  await pass(page, 3000);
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

test("a phone shows all of the list, a lease and the keys, under small totals", async (t) => {
  await queueFor(t, "look/board", "planner-3");
  await mint("on-a-phone", "write", ["look/", "repo/src/"]);
  const page = await open(t, { viewport: { width: 360, height: 740 }, at: { prefix: "look/" } });
  await page.getByText("1 waiting").waitFor();
  assert.ok((await page.locator("#stats").boundingBox()).height < 80);
  assert.deepEqual(await page.evaluate(findOutOfSight), []);
  await leaseLinks(page).first().click();
  await page.getByText("stale write to").waitFor();
  await page.locator("#state pre").waitFor();
  assert.deepEqual(await page.evaluate(findOutOfSight), []);
  await page.getByRole("link", { name: "Keys" }).click();
  await page.getByRole("button", { name: "Delete on-a-phone" }).waitFor();
  assert.deepEqual(await page.evaluate(findOutOfSight), []);
});

test("a phone's keyboard is told to leave names as they are typed", async (t) => {
  const page = await open(t, { at: { lease: "look/board" } });
  await press(page, "Revoke…");
  const capitalized = await page
    .locator("textarea, input[type=search], input:not([type])")
    .evaluateAll((all) =>
      all.filter((one) => one.getAttribute("autocapitalize") !== "off").map((one) => one.name),
    );
  assert.deepEqual(capitalized, ["reason"]);
});

// Runs in the page. A link in a tile covers that tile, and a checkbox is tapped by its label.
function findSmallTargets() {
  return [...document.querySelectorAll("a, button, input, select, textarea")]
    .filter((element) => element.checkVisibility())
    .filter((element) => {
      const { width, height } = (
        element.closest(".tile, .check") ?? element
      ).getBoundingClientRect();
      return Math.min(width, height) < 44;
    })
    .map((element) => element.outerHTML);
}

test("whatever can be tapped on a phone is at least 44 px each way", async (t) => {
  await fillWithEveryStatus("tapped/");
  const page = await open(t, PHONE);
  for (const [at, part] of [
    ["prefix=look/", "#leases td"],
    ["lease=look/board", "#state td"],
    ["lease=tapped/blocked", "#lease-facts a"],
    ["view=queues", "#queues td"],
    ["view=queues&queue=tapped/", "#tasks td"],
    ["view=fenced", "#fenced td"],
    ["view=keys", "#new-key"],
  ]) {
    await page.goto(`${server.url}/#${at}`);
    await page.locator(part).first().waitFor();
    await settle(page);
    assert.deepEqual(await page.evaluate(findSmallTargets), [], at);
    assert.deepEqual(await page.evaluate(findOutOfSight), [], at);
  }
});

test("Next takes a phone to the top of the new page", async (t) => {
  const leases = Array.from({ length: 50 }, (_, n) => `turned/${10 + n}`);
  await call("/v1/acquire", { leases, holder: "h" });
  const page = await open(t, { at: { prefix: "turned/" }, ...PHONE });
  await press(page, "Next");
  await expectTexts(leaseLinks(page), leases.slice(25));
  const { y } = await leaseLinks(page).first().boundingBox();
  assert.ok(y >= 0 && y < 200, `the first lease is at ${y}`);
});
