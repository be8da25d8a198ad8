// What stands between a client and the service, and answers in its place.
import assert from "node:assert/strict";
import { distinct, eventually, fails } from "../stage.mjs";

const ACQUIRE = "/v1/acquire";

/** A gateway's error page, once as HTML and once as a problem document that is not Fencepost's. */
function badGateway(s, path) {
  const rule = { action: "answer", path, status: 502, headers: { "retry-after": "60" } };
  s.proxy.rule({ ...rule, body: "<h1>Bad gateway</h1>" });
  s.proxy.rule({ ...rule, body: { status: 502, title: "Bad gateway", code: "origin_down" } });
}

async function waitsThroughCuts(s, status) {
  const rival = await s.rival({ ttl_ms: 600_000 });
  s.proxy.rule({ action: "time_out", path: ACQUIRE, ms: 4500, status, times: null });
  const waiter = s.holder();
  await s.queued(1);
  const { queue } = await s.info();
  await Promise.race([waiter, eventually(() => s.sent(ACQUIRE).length >= 4)]);
  assert.deepEqual((await s.info()).queue, queue);
  await s.ask("POST", "/v1/release", rival);
  await waiter;
  const [first, ...later] = s.sent(ACQUIRE).map((entry) => entry.json);
  assert.equal(first.wait_ms, 60_000);
  assert.ok(later.at(-1).wait_ms < 4500, JSON.stringify(later));
  assert.equal(distinct([first, ...later].map((each) => each.secret)), 1);
}

export const scripted = {
  async "a gateway's Retry-After does not put off a renewal"(s) {
    const lease = await s.holder({ ttl_ms: 12_000 });
    badGateway(s, "/v1/renew");
    await s.renewedAfter(2, lease);
  },

  async "a gateway's Retry-After does not stop a resend"(s) {
    const lease = await s.holder({ ttl_ms: 600_000 });
    badGateway(s, "/v1/write");
    await lease.do("write", { set: { k: 1 } });
    assert.equal(s.sent("/v1/write").length, 3);
  },

  async "the service's own Retry-After does not put off a renewal past its deadline"(s) {
    const lease = await s.holder({ ttl_ms: 12_000 });
    s.answer("/v1/renew", 429, "rate_limited", { headers: { "retry-after": "60" } });
    await s.renewedAfter(1, lease);
  },

  "a wait goes on in shorter calls when a gateway answers 504": (s) => waitsThroughCuts(s, 504),

  "a wait goes on in shorter calls when a gateway drops long ones": (s) => waitsThroughCuts(s),

  async "the first call that is cut short does not use up the retries"(s) {
    const rival = await s.rival({ ttl_ms: 600_000 });
    s.proxy.rule({ action: "time_out", path: ACQUIRE, ms: 1500, status: 504 });
    const waiter = s.holder({}, { retry_for_ms: 0 });
    await Promise.race([waiter, s.asked(ACQUIRE, 2)]);
    await s.ask("POST", "/v1/release", rival);
    await waiter;
  },

  async "a watch goes on in shorter calls when a gateway answers 504"(s) {
    const client = await s.client();
    const after = await client.do("cursor");
    s.proxy.rule({ action: "time_out", path: "/v1/events", ms: 4500, status: 504, times: null });
    const watching = client.do("watch", { lease: s.name, after, count: 1 });
    const waits = () => s.sent("/v1/events").filter((entry) => /wait_ms=[1-9]/.test(entry.path));
    await Promise.race([watching, eventually(() => waits().length >= 4)]);
    await s.rival();
    assert.equal((await watching)[0].type, "acquired");
    assert.match(waits()[0].path, /wait_ms=60000/);
  },

  async "a wait ends if only a gateway ever answers"(s) {
    s.proxy.rule({ action: "answer", status: 502, body: "<h1>Bad gateway</h1>", times: null });
    await fails(s.holder({}, { retry_for_ms: 300 }), "unavailable", "unavailable");
  },
};
