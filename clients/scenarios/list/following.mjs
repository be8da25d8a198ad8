// Following the value of one key.
import assert from "node:assert/strict";
import { eventually, fails } from "../stage.mjs";

/** Starts following the key `k`, and gives a way to change it once the follower waits. */
async function follow(s, count, options) {
  const grant = await s.rival({ ttl_ms: 600_000 });
  let seq = 0;
  const write = (change) => s.ask("POST", "/v1/write", { ...grant, seq: ++seq, ...change });
  const client = await s.client(options);
  const entries = client.do("follow", { name: s.name, key: "k", count });
  const values = entries.then((all) => all.map((entry) => entry?.raw ?? null));
  const reads = () => s.sent("/v1/state").filter((entry) => [200, 404].includes(entry.status));
  const hasRead = (times) => Promise.race([values, eventually(() => reads().length >= times)]);
  await hasRead(1);
  return { values, write, hasRead };
}

export const scripted = {
  async "a follower gets each value of its key, and nothing while it has none"(s) {
    const { values, write, hasRead } = await follow(s, 4);
    await write({ set: { other: 0 } });
    for (const [index, change] of [{ set: { k: 1 } }, { delete: ["k"] }].entries()) {
      await write(change);
      await hasRead(index + 2);
    }
    await write({ set: { k: 2 } });
    assert.deepEqual(await values, [null, "1", null, "2"]);
    assert.equal(s.sent("/v1/state").length, 4);
  },

  async "a follower goes on through an outage longer than its retries"(s) {
    s.proxy.rule({ action: "drop_request", path: "/v1/events", times: 4 });
    const { values, write } = await follow(s, 2, { retry_for_ms: 1 });
    s.proxy.rule({ action: "drop_request", path: "/v1/state", times: 3 });
    await write({ set: { k: 1 } });
    assert.deepEqual(await values, [null, "1"]);
  },

  async "a follower whose cursor is gone reads again, and repeats no value"(s) {
    s.answer("/v1/events", 410, "cursor_gone", { times: null });
    const { values, write, hasRead } = await follow(s, 2);
    await hasRead(3);
    await write({ set: { k: 1 } });
    assert.deepEqual(await values, [null, "1"]);
  },

  async "a follower stops when its key is refused"(s) {
    s.answer("/v1/events", 401, "unauthorized");
    const following = (await s.client()).do("follow", { name: s.name, key: "k", count: 2 });
    await fails(following, "refused", "unauthorized");
  },
};

export const everywhere = {
  async "a follower starts with the current value"(s) {
    await (await s.holder()).do("write", { set: { k: "now" } });
    const [entry] = await (await s.client()).do("follow", { name: s.name, key: "k", count: 1 });
    assert.equal(entry.raw, '"now"');
  },
};
