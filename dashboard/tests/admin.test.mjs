import assert from "node:assert/strict";
import { test } from "node:test";
import { client } from "../tools/browser.mjs";
import { expectText, expectTexts, leaseLinks, press, setStage } from "./stage.mjs";

const { server, call, open, acquire, mint } = await setStage();
const dialog = (page) => page.getByRole("dialog");
const withKey = (key) => client({ url: server.url, key });

test("an admin revokes a grant and hands it over", async (t) => {
  const grant = await acquire("stuck", "sleeper");
  const page = await open(t, { at: { lease: "stuck" } });
  await press(page, "Revoke…");
  await page.getByLabel("Reason").fill("no progress");
  await page.getByLabel("Hand over to").fill("rescuer");
  await press(dialog(page), "Revoke");
  await expectText(page.locator("#history"), /by root for rescuer to take over: no progress/);
  assert.equal((await call("/v1/renew", grant, 409)).code, "lease_revoked");
});

test("a revoke confirmed late leaves the successor's grant alone", async (t) => {
  const first = await acquire("moved", "first");
  const page = await open(t, { at: { lease: "moved" } });
  await press(page, "Revoke…");
  await call("/v1/release", first);
  const { token } = await acquire("moved", "second");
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

test("a new key is shown once, and has the scope that was typed", async (t) => {
  const page = await open(t, { at: { view: "keys" } });
  await page.locator("#new-key").getByLabel("Name").fill("<b>indexer</b>");
  await page.getByLabel("Prefixes").fill("index/\n\nlogs/\n");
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

test("a key deleted here stops working", async (t) => {
  const { key } = await mint("doomed", "read", ["a/"]);
  const page = await open(t, { at: { view: "keys" } });
  await press(page, "Delete doomed");
  await press(dialog(page), "Delete");
  await expectText(page.locator("#notice"), /Deleted doomed/);
  await withKey(key)("/v1/whoami", undefined, 401);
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
