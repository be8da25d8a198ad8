import assert from "node:assert/strict";
import { test } from "node:test";
import { startProxy } from "../../../tests/server/proxy.mjs";
import { startServer } from "../../../tests/server/server.mjs";
import { signIn } from "../../tools/browser.mjs";
import {
  acquire,
  eventually,
  expectText,
  expectTexts,
  leaseLinks,
  mint,
  open,
  pass,
  press,
  revoke,
  server,
  settle,
} from "../stage.mjs";

await acquire("trouble", "planner");
const health = (page) => page.locator("#pulse, #trouble");
const signInProblem = (page) => page.locator("#sign-in-problem");

async function openSignedIn(t, options) {
  const page = await open(t, { at: { prefix: "trouble" }, ...options });
  await expectTexts(leaseLinks(page), ["trouble"]);
  return page;
}

// Makes the database fail until the function that this gives is called.
async function failDatabase(t, fault) {
  const mend = () => server.probe("/reset", {});
  t.after(mend);
  await server.probe("/fault", { times: null, ...fault });
  return mend;
}

async function openThroughProxy(t) {
  const proxy = await startProxy({ target: server.url });
  const page = await openSignedIn(t, { url: proxy.url });
  t.after(() => proxy.stop());
  return { page, proxy };
}

test("the page comes with a policy that allows nothing inline and no other host", async () => {
  const policy = (await fetch(server.url)).headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'.*frame-ancestors 'none'.*require-trusted-types-for/);
  const sources = policy.split("; ").flatMap((directive) => directive.split(" ").slice(1));
  assert.deepEqual(new Set(sources), new Set(["'none'", "'self'", "'script'"]));
});

test("a wrong key is refused in words, and the right one then works, spaces and all", async (t) => {
  const page = await open(t, { key: "not-the-key-at-all", at: { prefix: "trouble" } });
  await expectText(signInProblem(page), /does not accept this key/);
  assert.deepEqual(await page.getByRole("button").allTextContents(), ["Sign in"]);
  await signIn(page, `  ${server.key} `);
  await expectTexts(leaseLinks(page), ["trouble"]);
});

test("a key pasted with curly quotes is not blamed on the server", async (t) => {
  const page = await open(t, { key: `“${server.key}”` });
  await expectText(signInProblem(page), /not a key/);
});

test("the key outlives a reload, and signing out forgets it and the data", async (t) => {
  const page = await openSignedIn(t);
  await page.reload();
  await expectTexts(leaseLinks(page), ["trouble"]);
  await press(page, "Sign out");
  const kept = await page.evaluate(() => sessionStorage.length + localStorage.length);
  assert.deepEqual([kept, await page.locator("#key").inputValue()], [0, ""]);
  assert.doesNotMatch(await page.locator("body").textContent(), /planner/);
});

test("a key deleted meanwhile leads back to the sign-in form", async (t) => {
  const { id, key } = await mint("brief", "read", [""]);
  const page = await openSignedIn(t, { key });
  const headers = { authorization: `Bearer ${server.key}` };
  await fetch(`${server.url}/v1/keys/${id}`, { method: "DELETE", headers });
  await pass(page, 3000);
  await expectText(signInProblem(page), /expired or deleted/);
  await expectTexts(leaseLinks(page), []);
});

test("a stopped server shows within 3 s, and everything is read again when it is back", async (t) => {
  const grant = await acquire("outage", "before");
  const page = await open(t, { at: { holder: "before", lease: "outage" } });
  await server.kill();
  try {
    await pass(page, 3000);
    await expectText(page.locator("#trouble"), /cannot be reached.*may be out of date/);
    await expectTexts(page.locator("#pulse, #leases tr a"), ["Stale", "outage"]);
    await pass(page, 5000);
    await expectTexts(page.locator(".age:visible"), Array(5).fill("As of 8 s ago"));
  } finally {
    await server.start();
  }
  await revoke(grant);
  await acquire("outage", "after");
  await pass(page, 3000);
  await expectTexts(health(page), ["Live", ""]);
  await expectTexts(page.locator("#leases tr a, .age:visible"), []);
  await expectText(page.locator("#lease-facts"), /Holderafter/);
});

test("a server that goes silent is not Live after 5 s, and is reported within 10 s", async (t) => {
  const { page, proxy } = await openThroughProxy(t);
  proxy.rule({ action: "hang", times: null });
  await page.clock.runFor(5000);
  await expectTexts(health(page), ["Updating", ""]);
  await page.clock.runFor(5000);
  await expectText(page.locator("#trouble"), /did not answer in 6 s/);
});

test("one part that fails makes the page stale until it has been read", async (t) => {
  const { page, proxy } = await openThroughProxy(t);
  proxy.rule({ path: "/v1/leases", action: "answer", status: 502, body: "<h1>Bad gateway</h1>" });
  await pass(page, 2000);
  await expectText(page.locator("#trouble"), /other than Fencepost answered \(HTTP 502\)/);
  await pass(page, 2000);
  await expectTexts(health(page), ["Live", ""]);
});

for (const [status, error, words] of [
  [503, "D1_ERROR: something failed", /cannot reach its database/],
  [507, "D1_ERROR: Exceeded maximum DB size", /database is full/],
]) {
  test(`a ${status} from the database is named, and a reload stays signed in`, async (t) => {
    const page = await openSignedIn(t, { key: (await mint(`k${status}`, "read", [""])).key });
    const mend = await failDatabase(t, { error });
    await pass(page, 3000);
    await expectText(page.locator("#trouble"), words);
    await page.reload();
    await expectText(page.locator("#trouble"), words);
    await mend();
    await pass(page, 3000);
    await expectTexts(page.locator("#pulse, #leases tr a"), ["Live", "trouble"]);
  });
}

test("a revoke whose answer is lost says that it may have taken effect", async (t) => {
  await acquire("unsure", "sleeper");
  const page = await open(t, { at: { lease: "unsure" } });
  await press(page, "Revoke…");
  await page.getByLabel("Reason").fill("never answered");
  await failDatabase(t, { matching: "never answered", when: "after", error: "D1_ERROR: failed" });
  await press(page.getByRole("dialog"), "Revoke");
  await expectText(page.locator("dialog .problem"), /may or may not have taken effect/);
  await expectTexts(page.locator("#lease-facts .badge"), ["revoked"]);
});

test("a 429 is named, and nothing is sent until Retry-After has passed", async (t) => {
  const limited = await startServer({ assets: true, rateLimit: 3 });
  const page = await open(t, { url: limited.url, key: limited.key });
  t.after(() => limited.stop());
  // Until the history is refused, so that nothing else is read.
  await eventually(async () => {
    const before = await page.evaluate(() => window.sent);
    await press(page, "Refresh");
    await settle(page);
    assert.equal(await page.evaluate(() => window.sent), before + 1);
  });
  await expectText(page.locator("#trouble"), /too many requests/);
  assert.equal(await pass(page, 8000), 0);
  assert.ok((await pass(page, 2000)) > 0);
});

test("a server with no root key says how to set one", async (t) => {
  const bare = await startServer({ assets: true, migrate: false, vars: { ADMIN_KEY: "" } });
  const page = await open(t, { url: bare.url });
  t.after(() => bare.stop());
  await expectText(signInProblem(page), /ADMIN_KEY is unset.*secret put/);
});
