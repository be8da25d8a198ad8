import assert from "node:assert/strict";
import { test } from "node:test";
import { RawJson } from "fencepost";
import { serve } from "./support.mjs";

const { client } = await serve();

test("a prefix moves out, and back in, by the client's own steps", async () => {
  const [prefix, text] = ["team/", '{\n "é": "C:\\\\new", "n": 1.0}'];
  const lease = await client.lease("team/board");
  await lease.write({ plan: new RawJson(text) }, { then: "release" });
  let page = await client.backupPage({ prefix, limit: 1 });
  const parts = [...page.parts];
  while (page.next) {
    if (page.must_close) assert.equal((await client.closePrefix(prefix)).more, false);
    page = await client.backupPage({ prefix, after: page.next });
    parts.push(...page.parts);
  }
  await client.closePrefix(prefix, { discard: true });
  assert.ok(!(await client.get(lease.name, "plan")));

  await assert.rejects(client.startRestore("a", page.token_floor, { prefix }), /moved away/);
  await client.startRestore("a", page.token_floor, { prefix, replace: true });
  for (const [position, part] of [...parts, null].entries()) {
    assert.equal((await client.restorePart("a", position, part, { prefix })).done, part === null);
  }
  assert.equal((await client.get(lease.name, "plan")).raw, text);
});

test("a copy leaves its prefix open", async () => {
  await (await client.lease("open/board")).write({ plan: "kept" }, { then: "release" });
  let [after, copied] = [undefined, 0];
  do {
    const page = await client.backupPage({ prefix: "open/", copy: true, after });
    assert.equal(page.must_close, false);
    [after, copied] = [page.next, copied + page.copied];
  } while (after);
  assert.equal(copied, 1);
  await (await client.lease("open/board", { waitMs: 0 })).release();
});
