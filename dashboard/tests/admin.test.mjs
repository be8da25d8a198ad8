import assert from "node:assert/strict";
import { test } from "node:test";
import { client } from "../tools/browser.mjs";
import {
  acquire,
  call,
  dialog,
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
} from "./stage.mjs";

const withKey = (key) => client({ url: server.url, key });

// Holds the next round trip that mentions `matching`, and gives the function that lets it go.
async function stall(matching) {
  await server.probe("/fault", { matching, gate: matching });
  return () => server.probe("/open", { gate: matching });
}

test("an admin revokes a grant and hands it over, for as long as chosen", async (t) => {
  const grant = await acquire("stuck", "sleeper");
  const page = await open(t, { at: { lease: "stuck" } });
  await press(page, "Revoke…");
  await page.getByLabel("Reason").fill("no progress");
  await page.getByLabel("Hand over to").fill("rescuer");
  assert.equal(await page.getByLabel("Seconds").inputValue(), "30");
  await page.getByLabel("Seconds").fill("900");
  await press(dialog(page), "Revoke");
  await expectText(page.locator("#notice"), /^Revoked stuck, and reserved it for rescuer until /);
  await expectText(page.locator("#history"), /by root for rescuer to take over by .*: no progress/);
  const [{ at, reserved_until }] = (await call("/v1/events?lease=stuck&last=1")).events;
  assert.equal(Math.round((reserved_until - at) / 10_000), 90);
  assert.equal((await call("/v1/renew", grant, 409)).code, "lease_revoked");
});

test("a revoke that another came before says that it changed nothing", async (t) => {
  const grant = await acquire("raced", "sleeper");
  const page = await open(t, { at: { lease: "raced" } });
  await press(page, "Revoke…");
  await page.getByLabel("Hand over to").fill("rescuer");
  await revoke(grant);
  await press(dialog(page), "Revoke");
  await expectText(dialog(page).locator(".problem"), /already been revoked.*made no hand-over/);
  await expectTexts(page.locator("#notice"), [""]);
  assert.equal((await call("/v1/lease?lease=raced")).reserved_for, null);
});

test("a revoke that has been sent cannot be cancelled, and says how it ended", async (t) => {
  await acquire("slow", "sleeper");
  const page = await open(t, { at: { lease: "slow" } });
  await press(page, "Revoke…");
  await page.getByLabel("Reason").fill("a slow revoke");
  const letGo = await stall("a slow revoke");
  await press(dialog(page), "Revoke");
  assert.ok(await page.getByRole("button", { name: "Cancel" }).isDisabled());
  for (let times = 0; times < 3; times++) await page.keyboard.press("Escape");
  await expectText(dialog(page), /Waiting for the answer/);
  await letGo();
  await expectTexts(page.locator("#notice"), ["Revoked slow."]);
});

test("a revoke confirmed late leaves the successor's grant alone", async (t) => {
  const first = await acquire("moved", "first");
  const page = await open(t, { at: { lease: "moved" } });
  await press(page, "Revoke…");
  await call("/v1/release", first);
  const { token } = await acquire("moved", "second");
  await pass(page, 3000);
  await expectText(page.locator("#lease-facts"), /second/);
  await press(dialog(page), "Revoke");
  await expectText(dialog(page).locator(".problem"), /Nothing was changed.*granted again/);
  assert.equal((await call("/v1/check", { lease: "moved", token })).live, true);
});

test("an admin reopens a completed lease", async (t) => {
  await call("/v1/release", { ...(await acquire("done", "worker")), complete: true });
  const page = await open(t, { at: { lease: "done" } });
  await press(page, "Reopen…");
  await press(dialog(page), "Reopen");
  await expectTexts(page.locator("#lease-facts .badge"), ["released"]);
  await acquire("done", "another");
});

test("a reopening that another came before says that it changed nothing", async (t) => {
  const { lease, token, secret } = await acquire("reopened", "worker");
  await call("/v1/release", { lease, token, secret, complete: true });
  const page = await open(t, { at: { lease } });
  await press(page, "Reopen…");
  await call("/v1/reopen", { lease, token });
  await press(dialog(page), "Reopen");
  await expectText(dialog(page).locator(".problem"), /already been reopened/);
});

async function describeKey(t, name, prefixes) {
  const page = await open(t, { at: { view: "keys" } });
  await page.locator("#new-key").getByLabel("Name").fill(name);
  await page.getByLabel("Prefixes").fill(prefixes);
  return page;
}

test("a double click makes one key, and shows no error", async (t) => {
  const page = await describeKey(t, "clicked-twice", "a/");
  const letGo = await stall("clicked-twice");
  await page.getByRole("button", { name: "Create key" }).dblclick();
  await letGo();
  await settle(page);
  await expectText(dialog(page), /Copy the key for clicked-twice/);
  await expectTexts(page.locator("#new-key-problem"), [""]);
});

test("commas separate prefixes, unless they are inside quotes", async (t) => {
  const page = await describeKey(t, "commas", 'team-a,team-b, plans/,src/,\n"x,y/", ""');
  const prefixes = ["plans/", "src/", "team-a", "team-b", "x,y/"];
  await expectTexts(page.locator("#new-key-scope code"), [
    "team-a",
    "team-b",
    "plans/",
    "src/",
    "x,y/",
  ]);
  await press(page, "Create key");
  await expectTexts(dialog(page).locator("code"), prefixes);
});

test("a refusal names no route or field of the API", async (t) => {
  const { id } = await mint("gone-first", "read", ["a/"]);
  const page = await describeKey(t, "n".repeat(300), "");
  const problem = page.locator("#new-key-problem");
  await page.getByLabel("Prefixes").fill(",");
  await press(page, "Create key");
  await expectText(problem, /^Give at least one prefix/);
  await page.getByLabel("Prefixes").fill("p".repeat(600));
  await press(page, "Create key");
  await expectText(problem, /^The name is too long: the limit is 256 bytes\.$/);
  await page.locator("#new-key").getByLabel("Name").fill("short");
  await press(page, "Create key");
  await expectText(problem, /^A prefix is too long: the limit is 512 bytes\.$/);
  for (const [count, width, limit] of [
    [17, 2, "16"],
    [5, 500, "2,048 bytes in all"],
  ]) {
    const prefixes = Array.from({ length: count }, (_, n) => `${n}`.padStart(width, "p"));
    await page.getByLabel("Prefixes").fill(prefixes.join(","));
    await press(page, "Create key");
    await expectText(problem, RegExp(`^There are too many prefixes: a key takes ${limit}\\.$`));
  }
  await press(page, "Delete gone-first");
  const headers = { authorization: `Bearer ${server.key}` };
  await fetch(`${server.url}/v1/keys/${id}`, { method: "DELETE", headers });
  await press(dialog(page), "Delete");
  await expectTexts(dialog(page).locator(".problem"), [
    "Nothing was changed: it no longer exists.",
  ]);
  await page.goto(`${server.url}/#page=torn`);
  await expectText(page.locator("#leases .problem"), /^The address names a page/);
});

test("a key that is made after signing out is not shown", async (t) => {
  const page = await describeKey(t, "too-late", "a/");
  const letGo = await stall("too-late");
  await press(page, "Create key");
  await press(page, "Sign out");
  await letGo();
  await settle(page);
  assert.equal(await dialog(page).count(), 0);
});

test("a new key is shown once, and has the scope that was typed", async (t) => {
  const page = await describeKey(t, "<b>indexer</b>", "index/\n\nlogs/\n");
  await press(page, "Create key");
  const key = await page.getByLabel("The new key").inputValue();
  const { name, role, prefixes } = await withKey(key)("/v1/whoami");
  assert.deepEqual([name, role, prefixes], ["<b>indexer</b>", "write", ["index/", "logs/"]]);
  await press(page, "Done");
  await dialog(page).waitFor({ state: "detached" });
  await expectText(page.locator("#keys"), /<b>indexer<\/b>writeindex\/, logs\//);
  assert.ok(!(await page.content()).includes(key));
});

test("a refused key says why and keeps what was typed", async (t) => {
  await mint("taken", "read", ["a/"]);
  const { detail } = await call("/v1/keys", { name: "taken", role: "write", prefixes: [""] }, 409);
  const page = await open(t, { at: { view: "keys" } });
  const name = page.locator("#new-key").getByLabel("Name");
  await name.fill("taken");
  await page.getByLabel("Every lease").check();
  await press(page, "Create key");
  await expectTexts(page.locator("#new-key-problem"), [detail]);
  assert.equal(await name.inputValue(), "taken");
});

test("a key deleted here stops working, and the notice goes at signing out", async (t) => {
  const { key } = await mint("doomed", "read", ["a/"]);
  const page = await open(t, { at: { view: "keys" } });
  await press(page, "Delete doomed");
  await press(dialog(page), "Delete");
  await expectText(page.locator("#notice"), /Deleted doomed/);
  await withKey(key)("/v1/whoami", undefined, 401);
  await press(page, "Sign out");
  await expectTexts(page.locator("#notice"), [""]);
});

test("a scoped reader sees its own leases and no admin controls", async (t) => {
  await acquire("team/ours", "a");
  await acquire("other/theirs", "b");
  const { key } = await mint("reader", "read", ["team/"]);
  const page = await open(t, { key, at: { lease: "team/ours", view: "keys" } });
  await expectTexts(leaseLinks(page), ["team/ours"]);
  await expectText(page.locator("#lease-facts"), /held/);
  assert.equal(await page.getByRole("button", { name: /Revoke|Create key/ }).count(), 0);
  assert.equal(await page.getByRole("link", { name: "Keys" }).count(), 0);
});

test("a prefix outside the key's scope gets the server's explanation", async (t) => {
  const { key } = await mint("narrow", "read", ["team/"]);
  const { detail } = await withKey(key)("/v1/leases?prefix=other/", undefined, 403);
  const page = await open(t, { key, at: { prefix: "other/" } });
  await expectTexts(page.locator("#leases .problem"), [detail]);
});
