import assert from "node:assert/strict";
import { test } from "node:test";
import {
  acquire,
  call,
  expectText,
  expectTexts,
  expire,
  open,
  pass,
  press,
  server,
  writeOften,
} from "../stage.mjs";

const lanes = (page) => page.locator(".lane .name");
const crosses = (page) => page.locator(".track .fenced");

// Moves a lease's events of one type into the past.
const backdate = (lease, type, ms) =>
  server.sql("UPDATE events SET at = at - ? WHERE lease = ? AND type = ?", [ms, lease, type]);

// A grant of 3 s that was fenced ten minutes ago, and its successor.
async function openLongAfterFencing(t, lease) {
  const brief = await acquire(lease, "brief");
  await call("/v1/release", brief);
  await call("/v1/write", { ...brief, set: { n: 0 } }, 409);
  await backdate(lease, "acquired", 603_000);
  await backdate(lease, "released", 600_000);
  await backdate(lease, "fenced", 599_500);
  await acquire(lease, "successor");
  const page = await open(t, { at: { lease } });
  return { page, bar: page.getByRole("img", { name: /^brief held/ }) };
}

test("the timeline draws who held the lease when, and marks the fenced write", async (t) => {
  const paused = await acquire("board", "paused");
  await expire("board");
  const successor = await acquire("board", "successor");
  await call("/v1/write", { ...successor, set: { plan: "new" } });
  const page = await open(t, { at: { lease: "board" } });
  await expectTexts(lanes(page), ["paused", "successor"]);
  assert.equal(await crosses(page).count(), 0);

  await call("/v1/write", { ...paused, set: { plan: "old" } }, 409);
  await pass(page, 3000);
  const lane = page.locator(".lane", { hasText: "paused" });
  await lane.getByRole("img", { name: /stale write by paused/ }).waitFor();
  await lane.getByRole("img", { name: /for \d+ ms, then expired$/ }).waitFor();
  const [first, cross, second] = await page
    .locator(".track .grant, .track .fenced")
    .evaluateAll((all) => all.map((mark) => mark.getBoundingClientRect().toJSON()));
  assert.ok(first.width > 0 && first.right <= second.left + 4, "the grants follow one another");
  assert.ok(cross.x + cross.width / 2 > second.left, "the stale write came during the second");
  await expectText(page.locator("#history tbody tr").first(), /fencedpaused.*stale write to plan/);
  await expectTexts(page.locator("#state pre"), ['"new"']);
});

test("the whole history brings back a fenced write that later events pushed out", async (t) => {
  const stale = await acquire("busy", "stale");
  await call("/v1/release", stale);
  await call("/v1/write", { ...stale, set: { n: 0 } }, 409);
  await writeOften(await acquire("busy", "writer"), 200);
  const page = await open(t, { at: { lease: "busy" } });
  await expectTexts(lanes(page), ["writer"]);
  await press(page, "Load the whole history");
  await crosses(page).waitFor();
  await expectTexts(lanes(page), ["stale", "writer"]);
});

test("the last minute is counted from the database's now", async (t) => {
  await call("/v1/release", await acquire("aged", "earlier"));
  for (const type of ["acquired", "released"]) await backdate("aged", type, 600_000);
  const page = await open(t, { at: { lease: "aged" } });
  await page.clock.setSystemTime("2001-01-01");
  await page.getByLabel("Time shown").selectOption("Last minute");
  await expectText(page.locator(".lanes"), /^Nothing happened in this period/);
  await page.getByLabel("Time shown").selectOption("Last hour");
  await expectTexts(lanes(page), ["earlier"]);
});

test("a cross leaves a short grant in sight, and a click zooms in on it", async (t) => {
  const { page, bar } = await openLongAfterFencing(t, "short");
  const [thin, cross] = [await bar.boundingBox(), await crosses(page).boundingBox()];
  assert.ok(thin.width < cross.width && cross.y + cross.height <= thin.y);
  await bar.click();
  await pass(page, 3000);
  assert.ok((await bar.boundingBox()).width > 150);
  await page.getByLabel("Time shown").selectOption("Fit the events");
  await expectTexts(lanes(page), ["brief", "successor"]);
});

test("the timeline zooms and pans by buttons, by wheel and by dragging", async (t) => {
  const { page, bar } = await openLongAfterFencing(t, "zoomed");
  await bar.click();
  const { x, y, width } = await bar.boundingBox();
  async function expectBar(shift, scale) {
    const box = await bar.boundingBox();
    const moved = box.x + box.width / 2 - (x + width / 2);
    assert.ok(Math.abs(moved - shift) < 2, `moved by ${moved}`);
    assert.ok(Math.abs(box.width - width * scale) < 2, `${box.width} wide`);
  }
  await press(page, "Zoom in");
  await expectBar(0, 2);
  await press(page, "Zoom out");
  await press(page, "Earlier");
  await expectBar(0.75 * width, 1);
  await press(page, "Later");
  await page.mouse.move(x + width / 2, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 - 60, y + 5, { steps: 3 });
  await page.mouse.up();
  await expectBar(-60, 1);
  await bar.dispatchEvent("wheel", { ctrlKey: true, deltaY: 100, clientX: x + width / 2 - 60 });
  await expectBar(-60, 0.5);
});
