import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, expectText, expectTexts, leaseLinks, press, setStage } from "./stage.mjs";

const { server, call, open, acquire } = await setStage();
const marks = (page, kind) => page.locator(`.track .${kind}`);
const untilExpired = (lease) =>
  eventually(async () => assert.equal((await call(`/v1/lease?lease=${lease}`)).status, "expired"));

test("a new lease appears by itself, with its holder, time left and queue", async (t) => {
  const page = await open(t, { at: { prefix: "live" } });
  await expectText(page.locator("#leases"), /No lease matches/);
  const grant = await acquire("live", "planner", { ttl_ms: 5_400_000 });
  const waiting = acquire("live", "standby", { wait_ms: 60_000 });
  await expectText(page.locator("#leases"), /liveheldplanner1 h (2\d|30) min1 waiting/);
  await leaseLinks(page).click();
  await expectText(page.locator(".queue"), /^standbysince/);
  await call("/v1/release", grant);
  await waiting;
  await expectText(page.locator("#leases"), /liveheldstandby/);
});

test("time left ignores the browser's wall clock", async (t) => {
  await acquire("skewed", "planner", { ttl_ms: 5_400_000 });
  const page = await open(t, { at: { prefix: "skewed" } });
  await leaseLinks(page).waitFor();
  await page.clock.setFixedTime("2001-01-01");
  await page.reload();
  await expectText(page.locator(".countdown"), /^1 h (2\d|30) min$/);
});

test("the timeline draws who held the lease when, and marks the fenced write", async (t) => {
  const paused = await acquire("board", "paused", { ttl_ms: 1000 });
  await untilExpired("board");
  const successor = await acquire("board", "successor");
  await call("/v1/write", { ...successor, set: { plan: "new" } });
  const page = await open(t, { at: { lease: "board" } });
  await expectTexts(page.locator(".lane .clipped"), ["paused", "successor"]);
  assert.equal(await marks(page, "fenced").count(), 0);

  await call("/v1/write", { ...paused, set: { plan: "old" } }, 409);
  const lane = page.locator(".lane", { hasText: "paused" });
  await lane.getByRole("img", { name: /stale write by paused/ }).waitFor();
  await lane.getByRole("img", { name: /for (1 s|\d+ ms), then expired$/ }).waitFor();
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
  const { lease, token, secret } = await acquire("busy", "writer");
  for (const start of [1, 101, 201]) {
    const write = (_, i) => ({ op: "write", lease, token, secret, seq: start + i, set: { n: i } });
    await call("/v1/batch", { ops: Array.from({ length: 100 }, write) });
  }
  const page = await open(t, { at: { lease } });
  await expectTexts(page.locator(".lane .clipped"), ["writer"]);
  await press(page, "Load the whole history");
  await marks(page, "fenced").waitFor();
  await expectTexts(page.locator(".lane .clipped"), ["stale", "writer"]);
});

test("the timeline can be narrowed to the last minute", async (t) => {
  await call("/v1/release", await acquire("aged", "yesterday"));
  await server.sql("UPDATE events SET at = at - 86400000 WHERE lease = 'aged'");
  await acquire("aged", "today");
  const page = await open(t, { at: { lease: "aged" } });
  await expectTexts(page.locator(".lane .clipped"), ["yesterday", "today"]);
  await page.getByLabel("Time shown").selectOption("Last minute");
  await expectTexts(page.locator(".lane .clipped"), ["today"]);
});

test("stored state is paged, and filtered by key", async (t) => {
  const keys = Array.from({ length: 22 }, (_, n) => `key-${10 + n}`);
  const set = Object.fromEntries(keys.map((key) => [key, 0]));
  await call("/v1/write", { ...(await acquire("many", "writer")), set });
  const page = await open(t, { at: { lease: "many" } });
  await press(page.locator("#state"), "Next");
  await expectTexts(page.locator("#state code"), keys.slice(20));
  await page.getByLabel("Key starts with").fill("key-15");
  await page.keyboard.press("Enter");
  await expectTexts(page.locator("#state code"), ["key-15"]);
});

test("stored values and meta are shown byte for byte", async (t) => {
  const values = [
    "123456789012345678901234567890",
    '{"z": 1.0,  "2": [1e400, -0], "1": {"value": null}}',
    '"quote \\" brace } \\u00e9 \\\\"',
    "null",
  ];
  const meta = '{"id":9007199254740993}';
  const grant = await call("/v1/acquire", `{"lease":"bytes","holder":"h","meta":${meta}}`);
  const set = values.map((value, index) => `"k${index}":${value}`);
  await call(
    "/v1/write",
    `{"lease":"bytes","token":${grant.token},"secret":"${grant.secret}","set":{${set}}}`,
  );
  const page = await open(t, { at: { lease: "bytes" } });
  await expectTexts(page.locator("#state pre"), values);
  await expectTexts(page.locator("#lease-facts pre"), [meta]);
});

test("stored state follows writes and deletes", async (t) => {
  const grant = await acquire("changing", "writer");
  await call("/v1/write", { ...grant, set: { a: 1, b: 2 } });
  const page = await open(t, { at: { lease: "changing" } });
  await expectTexts(page.locator("#state pre"), ["1", "2"]);
  await call("/v1/write", { ...grant, seq: 2, set: { b: 3 }, delete: ["a"] });
  await expectTexts(page.locator("#state pre"), ["3"]);
});

test("a long value is cut until asked for", async (t) => {
  const value = "long ".repeat(100_000);
  await call("/v1/write", { ...(await acquire("long", "writer")), set: { value } });
  const page = await open(t, { at: { lease: "long" } });
  await press(page, "Show all 500,002 characters");
  assert.ok((await page.locator("#state pre").textContent()) === JSON.stringify(value));
});

test("a lease whose grant was cleaned up still shows its state", async (t) => {
  const grant = await acquire("forgotten", "writer");
  await call("/v1/write", { ...grant, set: { kept: true } });
  await server.sql("DELETE FROM leases WHERE name = 'forgotten'");
  const page = await open(t, { at: { prefix: "forgotten" } });
  await page.getByRole("link", { name: "Open forgotten" }).click();
  await expectText(page.locator("#lease-facts"), /No grant on record/);
  await expectTexts(page.locator("#state pre"), ["true"]);
});

test("the history starts afresh when a restore has overtaken its cursor", async (t) => {
  const grant = await acquire("restored", "writer");
  await call("/v1/write", { ...grant, set: { a: 1 } });
  const page = await open(t, { at: { lease: "restored" } });
  await expectTexts(page.locator("#history .badge"), ["written", "acquired"]);
  await server.sql("DELETE FROM events WHERE lease = 'restored' AND type = 'written'");
  await expectTexts(page.locator("#history .badge"), ["acquired"]);
});

const HOSTILE = [
  '<img src=x onerror="throw 1">',
  "</td></table><script>throw 1</script>",
  "javascript:throw(1)",
  "a&lease=b#c?d=%zz+e'\"",
  "__proto__",
  "safe\u202egpj.exe",
  "two  spaces 🦀",
  "W".repeat(240),
].sort();

test("hostile names, holders, keys and values are shown as text", async (t) => {
  for (const text of HOSTILE) {
    const grant = await acquire(`x/${text}`, text, { meta: text });
    await call("/v1/write", { ...grant, set: { [text]: text } });
  }
  const page = await open(t, { at: { prefix: "x/" } });
  await expectTexts(
    leaseLinks(page),
    HOSTILE.map((text) => `x/${text}`),
  );
  for (const [index, text] of HOSTILE.entries()) {
    await leaseLinks(page).nth(index).click();
    await expectTexts(page.locator("#lease-name, .lane .clipped, #state code"), [
      `x/${text}`,
      text,
      text,
    ]);
    await expectTexts(page.locator("#detail pre"), Array(2).fill(JSON.stringify(text)));
    assert.equal(await page.locator("main :is(img, script)").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 1400);
  }
});

test("a character that would reverse a name is shown by its code", async (t) => {
  await acquire("bidi/safe\u202eab", "h");
  const page = await open(t, { at: { prefix: "bidi/" } });
  const [a, b] = await page.locator('.unseen[data-code="U+202E"]').evaluate((box) =>
    [0, 1].map((offset) => {
      const range = new Range();
      range.setStart(box.nextSibling, offset);
      range.setEnd(box.nextSibling, offset + 1);
      return range.getBoundingClientRect().x;
    }),
  );
  assert.ok(a < b);
});
