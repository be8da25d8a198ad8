import assert from "node:assert/strict";
import { before, test } from "node:test";
import { startProxy } from "../../tests/server/proxy.mjs";
import { signIn } from "../tools/browser.mjs";
import { expectText, expectTexts, leaseLinks, press, setStage } from "./stage.mjs";

const { server, open, acquire, mint } = await setStage({
  probe: true,
  vars: { D1_DEADLINE_MS: "4000" },
});
before(() => acquire("board", "planner"));
const signInProblem = (page) => page.locator("#sign-in-problem");

async function openSignedIn(t, options) {
  const page = await open(t, options);
  await expectTexts(leaseLinks(page), ["board"]);
  return page;
}

async function restartWith(vars) {
  await server.kill();
  await server.start({ vars });
}

test("the page comes with a policy that allows nothing inline and no other host", async () => {
  const policy = (await fetch(server.url)).headers.get("content-security-policy");
  assert.match(policy, /^default-src 'none'.*frame-ancestors 'none'.*require-trusted-types-for/);
  const sources = policy.split("; ").flatMap((directive) => directive.split(" ").slice(1));
  assert.deepEqual(new Set(sources), new Set(["'none'", "'self'", "'script'"]));
});

test("a wrong key is refused in words, and the right one then works, spaces and all", async (t) => {
  const page = await open(t, { key: "not-the-key-at-all" });
  await expectText(signInProblem(page), /does not accept this key/);
  assert.deepEqual(await page.getByRole("button").allTextContents(), ["Sign in"]);
  await signIn(page, `  ${server.key} `);
  await expectTexts(leaseLinks(page), ["board"]);
});

test("a key pasted with curly quotes is not blamed on the server", async (t) => {
  const page = await open(t, { key: `“${server.key}”` });
  await expectText(signInProblem(page), /not a key/);
});

test("the key outlives a reload, and signing out forgets it and the data", async (t) => {
  const page = await openSignedIn(t);
  await page.reload();
  await expectTexts(leaseLinks(page), ["board"]);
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
  await expectText(signInProblem(page), /expired or deleted/);
  await expectTexts(leaseLinks(page), []);
});

test("a server that is down is reported, and the page recovers when it is back", async (t) => {
  const page = await openSignedIn(t);
  await server.kill();
  try {
    await expectText(page.locator("#trouble"), /cannot be reached.*may be out of date/);
    await expectTexts(page.locator("#pulse, #leases tr a"), ["Stale", "board"]);
  } finally {
    await server.start();
  }
  await expectTexts(page.locator("#pulse, #trouble"), ["Live", ""]);
});

test("a server with no root key says how to set one", async (t) => {
  await restartWith({ ADMIN_KEY: "" });
  t.after(() => restartWith({ ADMIN_KEY: server.key }));
  await expectText(signInProblem(await open(t)), /ADMIN_KEY is unset.*secret put/);
});

test("a failing database is named as the cause", async (t) => {
  const page = await openSignedIn(t);
  t.after(() => server.probe("/reset", {}));
  await server.probe("/fault", { error: "D1_ERROR: Network connection lost.", times: null });
  await expectText(page.locator("#trouble"), /cannot reach its database/);
});

test("a proxy's error page is told apart from an answer of the service", async (t) => {
  const proxy = await startProxy({ target: server.url });
  const page = await openSignedIn(t, { url: proxy.url });
  t.after(() => proxy.stop());
  proxy.rule({ action: "answer", status: 502, body: "<h1>Bad gateway</h1>", times: null });
  await expectText(page.locator("#trouble"), /other than Fencepost answered \(HTTP 502\)/);
});
