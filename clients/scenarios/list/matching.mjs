// A client takes no answer that was meant for another request.
import assert from "node:assert/strict";

/** Makes the proxy give `body` as the next answer for `path`. */
function swap(s, path, body, status = 200) {
  s.proxy.rule({ action: "answer", path, status, body });
}

const other = (s) => s.rival({ lease: `${s.name}-other` });

export const scripted = {
  async "a grant with another's secret is not taken"(s) {
    swap(s, "/v1/acquire", await s.rival());
    await assert.rejects(s.holder({ wait_ms: 0 }), { kind: "held" });
  },

  async "a grant of another lease is not taken"(s) {
    const grant = { ...(await other(s)), secret: s.name };
    swap(s, "/v1/acquire", grant);
    assert.equal((await s.holder({ secret: s.name })).name, s.name);

    const secret = `${s.name}-2`;
    swap(s, "/v1/claim", { ...grant, secret });
    const claimed = await (await s.client()).open("claim", { names: [secret], secret });
    assert.equal(claimed.name, secret);
  },

  async "another write's answer is not taken for success"(s) {
    const lease = await s.holder();
    const written = await lease.do("write", { set: { k: 1 } });
    swap(s, "/v1/write", written);
    swap(s, "/v1/write", { ...written, seq: 2, token: lease.token + 1 });
    swap(s, "/v1/write", { left: false });
    await lease.do("write", { set: { k: 2 } });
    assert.equal(await s.stored("k"), 2);
  },

  async "another's refusal is not taken for a loss"(s) {
    const lease = await s.holder();
    const grant = await other(s);
    await s.ask("POST", "/v1/release", grant);
    swap(s, "/v1/renew", await s.ask("POST", "/v1/renew", grant), 409);
    await lease.do("renew");
    assert.equal((await lease.do("status")).live, true);
  },

  async "others' renewals do not keep a lease alive, alone or in a batch"(s) {
    const body = await s.rival({ lease: `${s.name}-other`, ttl_ms: 600_000 });
    const results = [1, 2].map(() => ({ status: 200, body }));
    const lease = await s.holder({ ttl_ms: 6000 });
    const names = [`${s.name}-a`, `${s.name}-b`];
    const set = await (await s.client()).open("lease_all", { names, ttl_ms: 6000 });
    const always = { action: "answer", status: 200, times: null };
    s.proxy.rule({ ...always, path: "/v1/renew", body });
    s.proxy.rule({ ...always, path: "/v1/batch", body: { results } });
    for (const each of [lease, set.member(names[0])]) {
      await s.becomes("expired", each === lease ? s.name : names[0]);
      assert.equal((await each.do("status")).lost, "deadline_passed");
    }
  },

  async "another key's value is not taken, nor another lease's state"(s) {
    await (await s.holder()).do("write", { set: { a: 1, b: 2 } });
    const client = await s.client();
    swap(s, "/v1/state", await s.ask("GET", "/v1/state", { lease: s.name, key: "a" }));
    assert.equal((await client.do("get", { name: s.name, key: "b" })).raw, "2");
    swap(s, "/v1/lease", await s.info((await other(s)).lease));
    assert.equal((await client.do("get_lease", { name: s.name })).lease, s.name);
  },
};

export const direct = {
  async "an answer is the request's own though the service spells a name or number otherwise"(s) {
    const [name, key] = [`${s.name}-e\u0301`, "e\u0301"];
    const lease = await s.holder({ name });
    await lease.do("write", { set: { [key]: 1 } });
    const client = await s.client();
    assert.equal((await client.do("get", { name, key })).raw, "1");
    const renew = { op: "renew", lease: name, token: `${lease.token}`, secret: lease.secret };
    assert.equal((await client.do("batch", { ops: [renew] }))[0].status, 200);
  },
};
