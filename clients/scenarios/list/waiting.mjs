// Waiting in line.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { distinct, eventually, fails } from "../stage.mjs";

const ACQUIRE = "/v1/acquire";
const release = (s, grant) => s.ask("POST", "/v1/release", grant);
const secrets = (s) => s.sent(ACQUIRE).map((entry) => entry.json.secret);

export const scripted = {
  async "a waiter keeps its place from one request to the next"(s) {
    const rival = await s.rival({ ttl_ms: 600_000 });
    s.proxy.rule({ action: "shorten_wait", path: ACQUIRE, ms: 2000, times: 2 });
    const waiter = s.holder();
    await s.queued(1);
    const { queue } = await s.info();
    await eventually(() => s.sent(ACQUIRE).length >= 3);
    assert.deepEqual((await s.info()).queue, queue);
    await release(s, rival);
    await waiter;
    assert.equal(distinct(secrets(s)), 1);
  },

  async "a standby asks for the longest wait allowed, call after call"(s) {
    const rival = await s.rival({ ttl_ms: 600_000 });
    s.proxy.rule({ action: "shorten_wait", path: ACQUIRE, ms: 1500, times: 2 });
    const waiter = s.holder();
    await eventually(() => s.sent(ACQUIRE).length >= 3);
    await release(s, rival);
    await waiter;
    const waits = s.sent(ACQUIRE).map((entry) => entry.json.wait_ms);
    assert.deepEqual([...new Set(waits)], [60_000]);
  },

  async "a waiter does not sleep out the Retry-After of a held lease"(s) {
    s.answer(ACQUIRE, 409, "held", { headers: { "retry-after": "3600" }, position: 1, times: 2 });
    await s.holder();
    assert.equal(distinct(secrets(s)), 1);
  },

  async "a waiter rides out an outage longer than its retries"(s) {
    s.answer(ACQUIRE, 409, "held", { position: 1 });
    s.proxy.rule({ action: "drop_request", path: ACQUIRE, times: 4 });
    await s.holder({}, { retry_for_ms: 1 });
    assert.equal(distinct(secrets(s)), 1);
  },

  async "a grant that follows a wait is confirmed by a renewal"(s) {
    const rival = await s.rival();
    const waiter = s.holder({ ttl_ms: 600_000 });
    await s.queued(1);
    await setTimeout(1500);
    await release(s, rival);
    await waiter;
    assert.equal(s.sent("/v1/renew").length, 1);
  },

  async "a grant that ran out on its way is not handed to the caller"(s) {
    s.proxy.rule({ action: "delay_answer", path: ACQUIRE, ms: 5500 });
    const lease = await s.holder({ ttl_ms: 5000 });
    assert.equal(lease.previous.ended, "expired");
    assert.equal((await s.info()).token, lease.token);
    assert.ok(distinct(secrets(s)) > 1);
  },

  async "a waiter that gives up leaves the queue"(s) {
    await s.rival();
    await fails(s.holder({ wait_ms: 1500 }), "held", "held");
    assert.equal(s.sent("/v1/leave")[0].json.secret, secrets(s)[0]);
    await s.queued(0);
  },
};

export const everywhere = {
  async "waiters are served in the order they came"(s) {
    const rival = await s.rival({ ttl_ms: 600_000 });
    const turns = [];
    for (const holder of ["first", "second", "third"]) {
      turns.push(s.holder({ holder }).then((lease) => lease.do("release").then(() => lease.token)));
      await s.queued(turns.length);
    }
    await release(s, rival);
    const tokens = await Promise.all(turns);
    assert.deepEqual(
      tokens,
      tokens.toSorted((a, b) => a - b),
    );
  },

  async "a waiter is granted the lease of a holder that died"(s) {
    await s.rival({ ttl_ms: 1500 });
    const lease = await s.holder();
    assert.equal(lease.previous.ended, "expired");
    await lease.do("write", { set: { k: 1 } });
  },

  async "a set waits for all of its leases"(s) {
    const rival = await s.rival();
    const waiter = (await s.client()).open("lease_all", { names: [`${s.name}-free`, s.name] });
    await s.queued(1);
    await setTimeout(1100);
    await release(s, rival);
    const set = await waiter;
    assert.equal((await s.info()).token, set.token);
  },
};
