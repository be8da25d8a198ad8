// What a client does when it cannot tell whether a request arrived.
import assert from "node:assert/strict";
import { distinct, eventually, fails } from "../stage.mjs";

const WRITE = "/v1/write";
const bodies = (s, path) => s.sent(path).map((entry) => entry.body);

/** Lets a write apply unseen, and keeps its resends out until `meanwhile` has run. */
async function writeUnseen(s, lease, meanwhile) {
  s.proxy.rule({ action: "drop_answer", path: WRITE });
  s.proxy.rule({ action: "drop_request", path: WRITE, times: null });
  const write = lease.do("write", { set: { k: "unseen" } });
  write.catch(() => {});
  await eventually(async () => (await s.stored("k")) === "unseen");
  await meanwhile();
  s.proxy.reset();
  return write;
}

export const scripted = {
  async "an acquire whose answer is lost is resent with its secret, and granted once"(s) {
    s.proxy.rule({ action: "drop_answer", path: "/v1/acquire", times: 2 });
    const lease = await s.holder({ wait_ms: 0 });
    const sent = s.sent("/v1/acquire");
    assert.equal(sent.length, 3);
    assert.equal(distinct(bodies(s, "/v1/acquire")), 1);
    assert.equal(sent[0].json.secret, lease.secret);
    assert.deepEqual(await s.eventTypes(), ["acquired"]);
  },

  async "each acquisition has a secret of its own"(s) {
    const client = await s.client();
    for (const n of [1, 2]) await client.open("lease", { name: `${s.name}-${n}` });
    assert.equal(distinct(s.sent("/v1/acquire").map((entry) => entry.json.secret)), 2);
  },

  async "a write is resent byte for byte through every kind of failure"(s) {
    const lease = await s.holder({}, { timeout_ms: 4000, retry_for_ms: 200_000 });
    for (const action of ["drop_request", "hang", "drop_answer"]) {
      s.proxy.rule({ action, path: WRITE });
    }
    s.proxy.rule({ action: "answer", path: WRITE, status: 502, body: "<h1>Bad gateway</h1>" });
    s.answer(WRITE, 503, "unavailable", { safe_to_resend: true });
    const { seq, replayed } = await lease.do("write", { set: { k: 1 } });
    assert.deepEqual({ seq, replayed }, { seq: 1, replayed: true });
    assert.equal(distinct(bodies(s, WRITE)), 1);
    assert.deepEqual(await s.eventTypes(), ["acquired", "written"]);
  },

  async "Retry-After is honoured"(s) {
    const lease = await s.holder();
    s.answer(WRITE, 429, "rate_limited", { headers: { "retry-after": "2" } });
    s.answer(WRITE, 503, "unavailable", { headers: { "retry-after": "1" } });
    await lease.do("write", { set: { k: 1 } });
    const [first, second, third] = s.sent(WRITE).map((entry) => entry.at);
    assert.ok(second - first >= 1990 && third - second >= 990, `${[first, second, third]}`);
  },

  async "a write that is only ever rate limited is known not to have applied"(s) {
    const lease = await s.holder();
    s.answer(WRITE, 429, "rate_limited", { headers: { "retry-after": "3600" } });
    const write = lease.do("write", { set: { k: 1 } });
    await fails(write, "unavailable", "unavailable", { may_have_applied: false });
    assert.equal(s.sent(WRITE).length, 1);
  },

  async "a write that runs out of retries may have applied, and its number is used up"(s) {
    const lease = await s.holder({}, { retry_for_ms: 300 });
    s.proxy.rule({ action: "drop_answer", path: WRITE, times: null });
    const write = lease.do("write", { set: { k: 1 } });
    await fails(write, "unavailable", "unavailable", { may_have_applied: true });
    s.proxy.reset();
    assert.equal((await lease.do("write", { set: { k: 2 } })).seq, 2);
  },

  async "a write that arrives after a later one undoes nothing"(s) {
    const lease = await s.holder();
    s.proxy.rule({ action: "drop_request", path: WRITE });
    await lease.do("write", { set: { k: "first" } });
    await lease.do("write", { set: { k: "second" } });
    assert.equal((await s.ask("POST", WRITE, s.sent(WRITE)[0].json)).code, "seq_used");
    assert.equal(await s.stored("k"), "second");
  },

  async "a write of unknown outcome is never resent under a new number"(s) {
    const lease = await s.holder();
    const { token, secret } = lease;
    const later = { lease: s.name, token, secret, seq: 9, set: { k: "later" } };
    const write = writeUnseen(s, lease, () => s.ask("POST", WRITE, later));
    await fails(write, "refused", "seq_used", { may_have_applied: true });
    assert.equal(await s.stored("k"), "later");
  },

  async "a write fenced after an unknown outcome says that it may have applied"(s) {
    const lease = await s.holder();
    const write = writeUnseen(s, lease, async () => {
      await s.revoke(lease);
      await s.ask("POST", WRITE, { ...(await s.rival()), set: { k: "rival" } });
    });
    await fails(write, "fenced", "stale_token", { may_have_applied: true });
  },

  async "a write that applied just before the grant ended succeeds, and signals the loss"(s) {
    const lease = await s.holder();
    assert.equal((await writeUnseen(s, lease, () => s.revoke(lease))).replayed, true);
    assert.equal((await lease.do("status")).live, false);
    assert.match(await lease.do("wait_lost"), /lease_ended|lease_revoked/);
  },

  async "being fenced is final: nothing more is sent"(s) {
    const lease = await s.holder({ ttl_ms: 600_000 });
    await s.revoke(lease);
    for (const k of [1, 2]) {
      const write = lease.do("write", { set: { k } });
      await fails(write, "fenced", "lease_revoked", { may_have_applied: false });
    }
    assert.equal(s.sent(WRITE).length, 1);
  },

  async "a release whose answer is lost succeeds"(s) {
    const lease = await s.holder();
    s.proxy.rule({ action: "drop_answer", path: "/v1/release" });
    await lease.do("complete");
    assert.deepEqual(await s.eventTypes(), ["acquired", "completed"]);
  },

  async "refusals that a resend cannot cure are not resent"(s) {
    const lease = await s.holder();
    s.answer(WRITE, 503, "not_configured");
    s.answer(WRITE, 507, "quota_exceeded");
    s.answer(WRITE, 503, "unavailable", { safe_to_resend: false });
    const write = () => lease.do("write", { set: { k: 1 } });
    await fails(write(), "refused", "not_configured");
    await fails(write(), "refused", "quota_exceeded");
    await fails(write(), "unavailable", "unavailable", { may_have_applied: true });
    assert.equal(s.sent(WRITE).length, 3);
  },

  async "a redirect is not followed"(s) {
    const headers = { location: `${s.proxy.url}/healthz` };
    s.proxy.rule({ action: "answer", path: "/v1/whoami", status: 307, headers });
    await fails((await s.client()).do("whoami"), "refused", "bad_answer");
    assert.deepEqual(s.sent("/healthz"), []);
  },

  async "a resent batch acquires once, and marks the refusals that may hide an effect"(s) {
    const grant = await s.rival();
    const write = (seq) => ({ op: "write", ...grant, seq, set: { k: seq } });
    const acquire = { op: "acquire", lease: `${s.name}-new`, holder: "a" };
    s.proxy.rule({ action: "drop_answer", path: "/v1/batch" });
    const results = await (await s.client()).do("batch", { ops: [acquire, write(1), write(2)] });
    assert.deepEqual(
      results.map((result) => `${result.status} ${result.may_have_applied}`),
      ["200 false", "409 true", "200 false"],
    );
  },
};
