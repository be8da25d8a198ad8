// Settings, keys, and the operator's calls.
import assert from "node:assert/strict";
import { fails } from "../stage.mjs";

export const everywhere = {
  async "a revoke can move a task to a named worker"(s) {
    const { token } = await s.rival();
    const client = await s.client();
    await client.do("revoke", { name: s.name, token, reason: "stuck", reserve_for: "heir" });
    const { status, reserved_for } = await client.do("get_lease", { name: s.name });
    assert.deepEqual([status, reserved_for], ["revoked", "heir"]);
  },

  async "leases are listed by prefix, status and holder"(s) {
    await s.holder({ name: `${s.name}/1`, holder: "a" });
    await s.holder({ name: `${s.name}/2`, holder: "b" });
    await (await s.holder({ name: `${s.name}/3`, holder: "a" })).do("release");
    const filter = { prefix: `${s.name}/`, status: "held", holder: "a" };
    const [found, ...others] = await (await s.client()).do("list_leases", filter);
    assert.deepEqual([found.lease, others], [`${s.name}/1`, []]);
  },

  async "health, stats and metrics answer"(s) {
    await s.rival();
    const client = await s.client();
    assert.equal((await client.do("health")).status, "ok");
    assert.ok((await client.do("stats")).leases_held >= 1);
    assert.match(await client.do("metrics"), /^fencepost_leases_held \d+$/m);
  },

  async "a batch answers each operation on its own"(s) {
    const acquire = { op: "acquire", lease: s.name, holder: "a", secret: s.name };
    const ops = [acquire, { op: "check", lease: `${s.name}-none`, token: 1 }];
    const [granted, refused] = await (await s.client()).do("batch", { ops });
    assert.deepEqual([granted.status, granted.body.holder], [200, "a"]);
    assert.deepEqual([refused.status, refused.body.code], [409, "unknown_token"]);
  },
};

export const direct = {
  async "the URL and key come from the environment"(s) {
    assert.equal((await (await s.client()).do("whoami")).name, "root");
  },

  async "a malformed URL or key is a configuration error"(s) {
    await assert.rejects(s.client({ url: "no scheme" }), { kind: "config" });
    await assert.rejects(s.client({ key: "two\nlines" }), { kind: "config" });
  },

  async "errors name the field, its limits and their unit"(s) {
    const [ttl, reserve] = {
      python: [/^`ttl_ms` .* 1000 to 604800000\b.* `ttl` is in seconds/, /`reserve` is in seconds/],
      typescript: [/^`ttl_ms` must be .* from 1000 to 604800000\b/, /^`reserve_ms` /],
      rust: [/^`ttl_ms` must be .* from 1000 to 604800000\b/, /^`reserve_ms` /],
    }[s.driver.name.split(" ")[0]];
    await fails(s.holder({ ttl_ms: 3_600_000_000 }), "refused", "invalid_request", { detail: ttl });
    s.name += "`ttl_ms`";
    const lease = await s.holder();
    const release = lease.do("release", { reserve_for: "heir", reserve_ms: 30 });
    await fails(release, "refused", "invalid_request", { detail: reserve });
    const detail = /^Lease ".*`ttl_ms`" is held .* `wait(_ms)?` /;
    await fails(s.holder({ wait_ms: 0 }), "held", "held", { detail });
  },

  async "a scoped key works within its prefixes until it is deleted"(s) {
    const admin = await s.client();
    const scope = { name: s.name, role: "write", prefixes: [`${s.name}/`] };
    const { id, key } = await admin.do("create_key", scope);
    assert.ok((await admin.do("list_keys")).some((each) => each.id === id));

    const agent = await s.client({ key });
    await agent.open("lease", { name: `${s.name}/mine` });
    await fails(agent.open("lease", { name: "elsewhere" }), "refused", "forbidden");

    assert.equal(await admin.do("delete_key", { key_id: id }), true);
    assert.equal(await admin.do("delete_key", { key_id: id }), false);
    await fails(agent.do("whoami"), "refused", "unauthorized");
  },
};

export const scripted = {
  async "a key whose answer was lost is reported as perhaps made"(s) {
    s.proxy.rule({ action: "drop_answer", path: "/v1/keys" });
    const made = (await s.client()).do("create_key", {
      name: s.name,
      role: "read",
      prefixes: [""],
    });
    await assert.rejects(made, { may_have_applied: true });
  },

  async "a key deleted by an attempt whose answer was lost counts as deleted"(s) {
    const { id } = await s.ask("POST", "/v1/keys", { name: s.name, role: "read", prefixes: [""] });
    s.proxy.rule({ action: "drop_answer", path: `/v1/keys/${id}` });
    assert.equal(await (await s.client()).do("delete_key", { key_id: id }), true);
  },
};

export const alone = {
  async "recover fences every holder"(s) {
    const lease = await s.holder();
    assert.ok((await (await s.client()).do("recover")).revoked >= 1);
    await fails(lease.do("write", { set: { k: 1 } }), "fenced", "lease_revoked");
  },

  async "recover is not resent"(s) {
    s.proxy.rule({ action: "drop_answer", path: "/v1/recover" });
    const recover = (await s.client()).do("recover");
    await fails(recover, "unavailable", "unavailable", { may_have_applied: true });
    assert.equal(s.sent("/v1/recover").length, 1);
  },
};
