import assert from "node:assert/strict";
import { test } from "node:test";
import {
  acquire,
  call,
  expectText,
  expectTexts,
  leaseLinks,
  mint,
  open,
  pass,
  press,
  revoke,
  server,
} from "./stage.mjs";

test("time left ignores the browser's wall clock", async (t) => {
  await acquire("skewed", "planner", { ttl_ms: 5_400_000 });
  const page = await open(t, { at: { prefix: "skewed" } });
  await leaseLinks(page).waitFor();
  await page.clock.setSystemTime("2001-01-01");
  await page.reload();
  await expectText(page.locator(".countdown"), /^1 h (2\d|30) min$/);
});

test("filters ignore stray white space, and Esc takes one off", async (t) => {
  await acquire("spaced/a", "one");
  await acquire("spaced/b", "two");
  const page = await open(t);
  await page.getByLabel("Name starts with").fill(" spaced/ ");
  await page.getByLabel("Holder is").fill("\ttwo ");
  await page.keyboard.press("Enter");
  await expectTexts(leaseLinks(page), ["spaced/b"]);
  await page.keyboard.press("Escape");
  await expectTexts(leaseLinks(page), ["spaced/a", "spaced/b"]);
});

test("stored state is paged and filtered by key, and a reload keeps both", async (t) => {
  const keys = Array.from({ length: 22 }, (_, n) => `key-${10 + n}`);
  const set = Object.fromEntries(keys.map((key) => [key, 0]));
  await call("/v1/write", { ...(await acquire("many", "writer")), set });
  const page = await open(t, { at: { lease: "many" } });
  await press(page.locator("#state"), "Next");
  await expectTexts(page.locator("#state code"), keys.slice(20));
  await page.reload();
  await expectTexts(page.locator("#state code"), keys.slice(20));
  await page.getByLabel("Key starts with").fill(" key-15");
  await page.keyboard.press("Enter");
  await expectTexts(page.locator("#state code"), ["key-15"]);
  await page.reload();
  await expectTexts(page.locator("#state code"), ["key-15"]);
  await page.getByLabel("Key starts with").press("Escape");
  await expectTexts(page.locator("#state code"), keys.slice(0, 20));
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

test("a preview does not split an emoji", async (t) => {
  const start = "x".repeat(595);
  const set = { family: `${start}👩‍👩‍👧‍👦`, pair: `${start}xxx🦀` };
  await call("/v1/write", { ...(await acquire("emoji", "writer")), set });
  const page = await open(t, { at: { lease: "emoji" } });
  await expectTexts(page.locator("#state pre"), [`"${start}…`, `"${start}xxx…`]);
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

test("a key's kept values are shown, even once it is deleted", async (t) => {
  const grant = await acquire("versioned", "writer");
  const write = (seq, change) => call("/v1/write", { ...grant, seq, keep: 2, ...change });
  for (const seq of [1, 2, 3]) await write(seq, { set: { plan: seq } });
  const page = await open(t, { at: { lease: "versioned" } });
  await page.getByRole("link", { name: "Kept values" }).click();
  const versions = page.locator("#state :is(.badge, pre)");
  await expectTexts(versions, ["current", "3", "kept", "2", "kept", "1"]);
  await write(4, { delete: ["plan"] });
  await pass(page, 3000);
  await expectTexts(versions, ["kept", "3", "kept", "2"]);
  await page.getByRole("link", { name: "Back to the keys" }).click();
  await expectTexts(versions, []);
  await page.getByLabel("Key starts with").fill("plan");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Look for kept values of plan" }).click();
  await expectTexts(versions, ["kept", "3", "kept", "2"]);
});

test("the count of fenced writes leads to them, and each to its lease", async (t) => {
  async function fence(lease) {
    const grant = await acquire(lease, "sleeper");
    await revoke(grant);
    await call("/v1/write", { ...grant, set: { plan: 1 } }, 409);
  }
  await fence("fencing/a");
  const page = await open(t, { key: (await mint("fence-reader", "read", ["fencing/"])).key });
  await page.getByRole("link", { name: "Writes fenced" }).click();
  await expectText(page.locator("#fenced tbody"), /^fencing\/asleeper.*plan$/);
  await fence("fencing/b");
  await pass(page, 3000);
  await expectTexts(page.locator("#fenced a"), ["fencing/b", "fencing/a"]);
  await page.getByRole("link", { name: "fencing/a" }).click();
  await page.locator(".track .fenced").waitFor();
});

test("holders that differ only at the end are shown whole", async (t) => {
  const holders = ["build-host-eu-west-1:48211", "build-host-eu-west-1:48377"];
  await call("/v1/release", await acquire("alike", holders[0]));
  await call("/v1/write", { ...(await acquire("alike", holders[1])), set: { a: 1 } });
  const viewport = { width: 1280, height: 800 };
  const page = await open(t, { at: { prefix: "alike", lease: "alike" }, viewport });
  await expectTexts(page.locator(".lane bdi"), holders);
  const cut = await page
    .locator("main :has(> bdi)")
    .evaluateAll((all) =>
      all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.textContent),
    );
  assert.deepEqual(cut, []);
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
    await expectTexts(page.locator("#lease-name, .lane .name, #state code"), [
      `x/${text}`,
      text,
      text,
    ]);
    await expectTexts(page.locator("#lease-pane pre"), Array(2).fill(JSON.stringify(text)));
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
