// Shared leases, proving a grant, and writes across leases.
import assert from "node:assert/strict";
import { eventually, fails } from "../stage.mjs";

const COMMIT = "/v1/commit";

/** A client with two leases to write, and a shared one on what it reads. */
async function three(s) {
  const client = await s.client();
  const [a, b, read] = await Promise.all([
    client.open("lease", { name: s.name }),
    client.open("lease", { name: `${s.name}-b` }),
    client.open("lease", { name: `${s.name}-read`, mode: "shared" }),
  ]);
  const commit = (k, leases = [a, b]) => {
    const writes = leases.map((lease) => ({ on: lease.handle, set: { k } }));
    return client.do("commit", { writes, holds: [read.handle] });
  };
  const stored = () => Promise.all([s.stored("k"), s.stored("k", b.name)]);
  return { client, a, b, read, commit, stored };
}

export const everywhere = {
  async "shared: readers hold together, cannot write, and keep a writer waiting"(s) {
    const client = await s.client();
    const one = await client.open("lease", { name: s.name, mode: "shared", holder: "one" });
    const two = await client.open("lease_all", { names: [s.name], mode: "shared", holder: "two" });
    await fails(one.do("write", { set: { k: 1 } }), "refused", "lease_shared");
    assert.equal((await one.do("status")).live, true);
    const { holders } = await client.do("holders", { name: s.name });
    const shown = holders.map(({ holder, mode }) => `${holder} ${mode}`);
    assert.deepEqual(shown.sort(), ["one shared", "two shared"]);
    await fails(s.holder({ wait_ms: 0 }), "held", "held");
    const writer = s.holder();
    await one.do("release");
    await two.do("release");
    await (await writer).do("write", { set: { k: 1 } });
  },

  async "check: it proves a secret, and finds a directory above the name"(s) {
    const client = await s.client();
    const { name: directory, token, secret } = await s.holder({ name: `${s.name}/` });
    const name = `${directory}src/e\u0301.py`;
    const check = (fields) => client.do("check", { name, token, covering: true, ...fields });
    const { lease, mode } = await check({ secret });
    assert.deepEqual([lease, mode], [directory, "exclusive"]);
    await fails(check({ secret: "x".repeat(20) }), "fenced", "wrong_secret");
    await fails(check({ covering: false }), "fenced", "unknown_token");
    await s.revoke({ name: directory, token });
    await fails(check(), "fenced", "lease_revoked");
  },

  async "commit: it applies all of its writes, or none once a lease on what it read is lost"(s) {
    const { a, read, commit, stored } = await three(s);
    assert.equal((await commit(1)).results.length, 2);
    await s.revoke(read);
    await fails(commit(2), "fenced", "lease_revoked");
    assert.deepEqual(await stored(), [1, 1]);
    assert.equal((await read.do("status")).lost, "lease_revoked");
    await a.do("write", { set: { k: 3 } });
  },

  async "commit: each write ends its lease in its own way"(s) {
    const { client, a, b } = await three(s);
    const writes = [
      { on: a.handle, set: { k: 1 }, then: "complete" },
      { on: b.handle, delete: ["k"] },
    ];
    await client.do("commit", { writes });
    assert.equal((await s.info()).status, "completed");
    assert.deepEqual(await a.do("status"), { live: false, remaining_ms: 0, lost: null });
    assert.equal((await b.do("status")).live, true);
  },

  async "commit: a set writes all or none, while the leases that it has not ended are live"(s) {
    const [a, b, ended, read] = ["", "-b", "-ended", "-read"].map((end) => s.name + end);
    const set = await (await s.client()).open("lease_all", { names: [a, b, ended, read] });
    await set.member(ended).do("release");
    await set.do("write_all", { set: { [a]: { k: 1, old: 1 }, [b]: { k: 1 } } });
    await set.do("write_all", { set: { [b]: { k: 2 } }, delete: { [a]: ["old"] } });
    await s.revoke({ name: read, token: set.token });
    await fails(set.do("write_all", { set: { [a]: { k: 3 } } }), "fenced", "lease_revoked");
    const values = [s.stored("k"), s.stored("old"), s.stored("k", b)];
    assert.deepEqual(await Promise.all(values), [1, undefined, 2]);
  },
};

export const scripted = {
  async "commit: one whose answer was lost is resent as it was"(s) {
    const { commit } = await three(s);
    s.proxy.rule({ action: "drop_answer", path: COMMIT });
    assert.equal((await commit(1)).replayed, true);
    const [first, second] = s.sent(COMMIT);
    assert.equal(first.body, second.body);
  },

  async "commit: it takes no answer that is another's, and nor do check and holders"(s) {
    const { client, a, commit, stored } = await three(s);
    const swap = (path, body, status = 200) =>
      s.proxy.rule({ action: "answer", path, status, body });
    const earlier = await commit(1);
    swap(COMMIT, earlier);
    swap(COMMIT, { results: [], replayed: false });
    swap(COMMIT, { code: "stale_token", lease: "another", detail: "" }, 409);
    await commit(2);
    assert.deepEqual(await stored(), [2, 2]);

    const live = { live: true, holder: "other", remaining_ms: 1, mode: "exclusive" };
    swap("/v1/check", { ...live, lease: "another/" });
    const checked = await client.do("check", { name: s.name, token: a.token, covering: true });
    assert.equal(checked.lease, s.name);
    swap("/v1/holders", { left: false });
    assert.equal((await client.do("holders", { name: s.name })).holders.length, 1);
  },

  async "commit: nothing is sent once one of its leases is over"(s) {
    const { read, commit } = await three(s);
    await read.do("release");
    await fails(commit(1), "fenced", "lease_released");
    assert.deepEqual(s.sent(COMMIT), []);
  },
};

export const direct = {
  async "commit: it takes new numbers when another process has used them"(s) {
    const { a, b, commit, stored } = await three(s);
    for (const { name, token, secret } of [a, b]) {
      await s.ask("POST", "/v1/write", { lease: name, token, secret, seq: 50, set: { k: 0 } });
    }
    await commit(1);
    assert.deepEqual(await stored(), [1, 1]);
  },

  async "commit: many at once, in either order, each apply whole"(s) {
    const { a, b, commit, stored } = await three(s);
    await Promise.all([1, 2, 3, 4, 5, 6].map((k) => commit(k, k % 2 ? [a, b] : [b, a])));
    const [first, second] = await stored();
    assert.ok(first > 0 && first === second);
  },

  async "shared: a reader is renewed"(s) {
    const reader = await s.holder({ mode: "shared", ttl_ms: 6000 });
    const grant = async () => (await s.ask("GET", "/v1/holders", { lease: s.name })).holders[0];
    await eventually(async () => {
      const { acquired_at, expires_at, remaining_ms } = await grant();
      return expires_at - remaining_ms > acquired_at + 6000;
    });
    assert.equal((await reader.do("status")).live, true);
  },
};
