// Renewal in the background, the deadline, and the signal of loss.
import assert from "node:assert/strict";
import { eventually, fails } from "../stage.mjs";

// Short enough to wait out, and long enough to renew in time on a busy machine.
const TTL = 8000;

export const everywhere = {
  async "a lease outlives its TTL while it is held"(s) {
    const lease = await s.holder({ ttl_ms: TTL });
    await s.outlives(TTL);
    await lease.do("write", { set: { k: 1 } });
  },

  async "a revoked lease signals its loss without any call"(s) {
    const lease = await s.holder({ ttl_ms: TTL });
    await s.revoke(lease);
    assert.equal(await lease.do("wait_lost"), "lease_revoked");
  },

  async "renew can stretch the deadline ahead of a long pause"(s) {
    const lease = await s.holder();
    await lease.do("renew", { ttl_ms: 3_600_000 });
    assert.ok((await lease.do("status")).remaining_ms > 3_000_000);
  },
};

export const direct = {
  async "at max_hold the lease is lost, and a holder that hangs on does not keep it"(s) {
    const lease = await s.holder({ ttl_ms: TTL, max_hold_ms: 4000 });
    assert.ok((await lease.do("status")).remaining_ms <= 4000);
    assert.equal(await lease.do("wait_lost"), "max_hold");
    await fails(lease.do("write", { set: { k: 1 } }), "fenced", "max_hold");
    await s.becomes("expired");
  },

  async "max_hold counts from the grant, and leaving the scope after it still releases"(s) {
    await s.rival({ ttl_ms: 5000 });
    const lease = await s.holder({ ttl_ms: 600_000, max_hold_ms: 4000 });
    assert.equal((await lease.do("status")).live, true);
    assert.equal(await lease.do("wait_lost"), "max_hold");
    await lease.do("exit");
    await s.becomes("released");
  },

  async "a detached lease is not renewed"(s) {
    const lease = await s.holder({ ttl_ms: 4000 });
    await lease.do("detach");
    await lease.do("exit");
    await eventually(async () => (await s.info()).status === "expired");
  },
};

export const scripted = {
  async "loss is signalled while the server is unreachable, before anyone else is granted"(s) {
    s.proxy.rule({ action: "hang", path: "/v1/renew", times: null, skip: 1 });
    // Attempts never time out, so the signal cannot be waiting for one.
    const lease = await s.holder({ ttl_ms: 5000 }, { timeout_ms: 1_000_000 });
    const signal = lease.do("wait_lost");
    assert.ok((await s.rival({ wait_ms: 60_000 })).token > lease.token);
    assert.equal((await lease.do("status")).lost, "deadline_passed");
    assert.equal(await signal, "deadline_passed");
    await fails(lease.do("write", { set: { k: 1 } }), "fenced", "deadline_passed");
    assert.deepEqual(s.sent("/v1/write"), []);
  },

  async "the deadline counts from when the request was sent"(s) {
    const lease = await s.holder();
    s.proxy.rule({ action: "delay_answer", path: "/v1/renew", ms: 3000 });
    await lease.do("renew", { ttl_ms: 100_000 });
    assert.ok((await lease.do("status")).remaining_ms <= 97_000);
  },

  async "a renewal answered after the deadline does not undo the loss"(s) {
    const lease = await s.holder({ ttl_ms: 5000 });
    s.proxy.rule({ action: "delay_answer", path: "/v1/renew", ms: 5000, times: null });
    assert.equal(await lease.do("wait_lost"), "deadline_passed");
    const before = (await s.info()).expires_at;
    await eventually(async () => (await s.info()).status === "expired");
    assert.ok(before > (await s.info()).acquired_at + 5000, "the server did renew");
    assert.equal((await lease.do("status")).lost, "deadline_passed");
  },

  async "a renewal that hangs does not hold up the next"(s) {
    const lease = await s.holder({ ttl_ms: TTL }, { timeout_ms: 1_000_000 });
    s.proxy.rule({ action: "hang", path: "/v1/renew" });
    await s.outlives(TTL);
    assert.equal((await lease.do("status")).live, true);
  },

  async "a renewal honours Retry-After"(s) {
    await s.holder({ ttl_ms: 15_000 });
    s.answer("/v1/renew", 429, "rate_limited", { headers: { "retry-after": "3" } });
    const since = () => {
      const sent = s.sent("/v1/renew");
      return sent.filter((_, index) => sent.slice(0, index + 1).some((e) => e.status === 429));
    };
    await eventually(() => since().length >= 2);
    const [refused, next] = since();
    assert.ok(next.at - refused.at >= 2990);
  },

  async "many leases are renewed in batches, and one loss spares the rest"(s) {
    const names = Array.from({ length: 130 }, (_, n) => `${s.name}/${n}`);
    const set = await (await s.client()).open("lease_all", { names, ttl_ms: 20_000 });
    await s.revoke({ name: names[5], token: set.token });
    const { expires_at } = await s.info(names[129]);
    assert.equal(await set.member(names[5]).do("wait_lost"), "lease_revoked");
    await eventually(async () => (await s.info(names[129])).expires_at > expires_at);
    assert.equal((await set.member(names[6]).do("status")).live, true);
    const sizes = s.sent("/v1/batch").map((entry) => entry.json.ops.length);
    assert.equal(Math.max(...sizes), 100);
  },

  async "leases acquired one by one are renewed together"(s) {
    const client = await s.client();
    const open = (n) => client.open("lease", { name: `${s.name}-${n}`, ttl_ms: TTL });
    await Promise.all([1, 2, 3].map(open));
    await eventually(() => s.sent("/v1/batch").some((entry) => entry.json.ops.length === 3));
  },

  async "a renewal refused because of the holder's own release is no loss"(s) {
    const lease = await s.holder({ ttl_ms: 15_000 });
    s.proxy.rule({ action: "delay_answer", path: "/v1/write", ms: 6500 });
    await lease.do("write", { set: { k: 1 }, then: "release" });
    assert.equal((await lease.do("status")).lost, null);
  },

  async "leaving the scope returns though the server is unreachable"(s) {
    const lease = await s.holder({}, { timeout_ms: 1_000_000, retry_for_ms: 1_000_000 });
    s.proxy.rule({ action: "hang", times: null });
    await lease.do("exit");
    assert.equal((await lease.do("status")).live, false);
  },
};
