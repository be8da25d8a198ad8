// Acquiring, ending, and being fenced.
import assert from "node:assert/strict";
import { eventually, fails } from "../stage.mjs";

export const everywhere = {
  async "leaving the scope releases the lease"(s) {
    const lease = await s.holder({ holder: "a", meta: { task: 7 } });
    const { holder, token, meta } = await s.info();
    assert.deepEqual(
      { holder, token, meta },
      { holder: "a", token: lease.token, meta: { task: 7 } },
    );
    // Leaving is best effort, and so is not promised to outlast a run of faults.
    s.proxy?.reset();
    await lease.do("exit");
    await eventually(async () => (await s.info()).status === "released");
  },

  async "a release is no loss, may be repeated, and ends the writing"(s) {
    const lease = await s.holder();
    await lease.do("release");
    await lease.do("release");
    assert.deepEqual(await lease.do("status"), { live: false, remaining_ms: 0, lost: null });
    await fails(lease.do("write", { set: { k: 1 } }), "fenced", "lease_released");
    assert.deepEqual(await s.eventTypes(), ["acquired", "released"]);
  },

  async "a second acquire is held, under the same holder name too"(s) {
    await s.holder({ holder: "twin" });
    await fails(s.holder({ holder: "twin", wait_ms: 0 }), "held", "held");
  },

  async "the old holder is fenced, and the state is its successor's"(s) {
    const old = await s.holder({ holder: "old" });
    await old.do("write", { set: { k: "old" } });
    await s.revoke(old);
    const next = await s.holder();
    assert.deepEqual(next.previous, { holder: "old", token: old.token, ended: "revoked" });
    await next.do("write", { set: { k: "new" } });

    await assert.rejects(old.do("write", { set: { k: "stale" } }), { kind: "fenced" });
    assert.match(await old.do("wait_lost"), /stale_token|lease_revoked/);
    await assert.rejects(old.do("release"), { kind: "fenced" });
    await old.do("exit");
    assert.equal(await s.stored("k"), "new");
    assert.equal((await s.info()).status, "held");
  },

  async "a completed lease is refused until it is reopened"(s) {
    const client = await s.client();
    const lease = await s.holder();
    await lease.do("complete");
    await fails(s.holder(), "completed", "lease_completed");
    await client.do("reopen", { name: s.name, token: lease.token });
    assert.ok((await s.holder()).token > lease.token);
  },

  async "claim hands out each lease once, and then says that all are completed"(s) {
    const client = await s.client();
    const names = ["a", "b", "c"].map((task) => `${s.name}/${task}`);
    const claimed = await Promise.all(names.map(() => client.open("claim", { names })));
    assert.deepEqual(claimed.map((lease) => lease.name).sort(), names);
    for (const lease of claimed) await lease.do("write", { set: { done: 1 }, then: "complete" });
    await fails(client.open("claim", { names }), "completed", "all_completed");
  },

  async "leases acquired together share a token and end on their own"(s) {
    const names = [s.name, `${s.name}-b`, `${s.name}-c`];
    const set = await (await s.client()).open("lease_all", { names });
    await set.member(names[1]).do("complete");
    await set.member(s.name).do("write", { set: { k: 1 } });
    await set.do("release");
    const infos = await Promise.all(names.map((name) => s.info(name)));
    assert.deepEqual(
      infos.map(({ status, token }) => [status, token]),
      ["released", "completed", "released"].map((status) => [status, set.token]),
    );
  },

  async "releasing a set frees what is left and reports what was lost"(s) {
    const names = [s.name, `${s.name}-lost`];
    const set = await (await s.client()).open("lease_all", { names });
    await s.revoke({ name: names[1], token: set.token });
    await fails(set.do("release"), "fenced", "lease_revoked");
    assert.equal((await s.info()).status, "released");
  },

  async "a release can hand the lease to a named holder"(s) {
    await (await s.holder()).do("release", { reserve_for: "heir" });
    await fails(s.holder({ holder: "other", wait_ms: 0 }), "held", "held");
    assert.equal((await s.holder({ holder: "heir", wait_ms: 0 })).holder, "heir");
  },

  async "if_token resumes only while nobody else has had the lease"(s) {
    const first = await s.holder();
    await first.do("release");
    await (await s.holder({ if_token: first.token })).do("release");
    await fails(s.holder({ if_token: first.token }), "fenced", "stale_token");
  },

  async "a takeover fences the same holder's earlier grant"(s) {
    const before = await s.holder({ holder: "me" });
    await s.holder({ holder: "me", takeover: true, wait_ms: 0 });
    await fails(before.do("renew"), "fenced", "stale_token");
  },

  async "check tells a live token from a dead one"(s) {
    const client = await s.client();
    const lease = await s.holder({ holder: "a" });
    const grant = { name: s.name, token: lease.token };
    assert.equal((await client.do("check", grant)).holder, "a");
    await lease.do("release");
    await fails(client.do("check", grant), "fenced", "lease_released");
  },

  async "leaving an attached lease's scope leaves the grant to its owner"(s) {
    const { token, secret } = await s.rival();
    const lease = await (await s.client()).open("attach", { name: s.name, token, secret });
    await lease.do("write", { set: { k: 1 } });
    await lease.do("exit");
    assert.equal((await s.info()).status, "held");
  },

  async "attaching with a wrong secret is fenced"(s) {
    const grant = { name: s.name, token: (await s.rival()).token, secret: "x".repeat(32) };
    await fails((await s.client()).open("attach", grant), "fenced", "wrong_secret");
  },
};

export const direct = {
  async "leaving a set's scope releases all of it"(s) {
    const names = [s.name, `${s.name}-b`];
    await (await (await s.client()).open("lease_all", { names })).do("exit");
    for (const name of names) {
      await eventually(async () => (await s.info(name)).status === "released");
    }
  },
};
