// The service turns requests away, quickly and many times in a row, while it is overloaded.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { distinct } from "../stage.mjs";

const ACQUIRE = "/v1/acquire";

/** Refuses the next requests for `path`, `times` of them in each of the service's two ways. */
function overload(s, path, times) {
  const headers = { "retry-after": "1" };
  s.answer(path, 429, "rate_limited", { headers, times });
  s.answer(path, 503, "unavailable", { headers, times, safe_to_resend: true });
}

function assertSpacedOut(s, path, count) {
  const times = s.sent(path).map((entry) => entry.at);
  assert.ok(times.length > count);
  for (let n = 0; n < count; n++) assert.ok(times[n + 1] - times[n] >= 990, `${times}`);
}

export const scripted = {
  async "a write rides out overload, and applies once"(s) {
    const lease = await s.holder({ ttl_ms: 600_000 });
    overload(s, "/v1/write", 3);
    assert.equal((await lease.do("write", { set: { k: 1 } })).seq, 1);
    assertSpacedOut(s, "/v1/write", 6);
    assert.deepEqual(await s.eventTypes(), ["acquired", "written"]);
  },

  async "a lease is kept through overload"(s) {
    const lease = await s.holder({ ttl_ms: 16_000 });
    s.answer("/v1/renew", 429, "rate_limited", { headers: { "retry-after": "1" }, times: 2 });
    s.answer("/v1/renew", 503, "unavailable", { headers: { "retry-after": "1" } });
    await s.renewedAfter(3, lease);
  },

  async "a wait that begins in overload outlasts its retries"(s) {
    overload(s, ACQUIRE, 3);
    await s.holder({}, { retry_for_ms: 1 });
    assertSpacedOut(s, ACQUIRE, 6);
    assert.equal(distinct(s.sent(ACQUIRE).map((entry) => entry.json.secret)), 1);
  },

  async "a grant that follows a wait is confirmed in spite of overload"(s) {
    const rival = await s.rival();
    const waiter = s.holder({ ttl_ms: 600_000 }, { retry_for_ms: 1 });
    await s.queued(1);
    overload(s, "/v1/renew", 1);
    await setTimeout(1500);
    await s.ask("POST", "/v1/release", rival);
    await waiter;
    assertSpacedOut(s, "/v1/renew", 2);
  },

  async "a watch outlasts its retries in overload"(s) {
    const client = await s.client({ retry_for_ms: 1 });
    const after = await client.do("cursor");
    const headers = { "retry-after": "1" };
    // Rust asks for its first page without waiting, so only the calls that follow are refused.
    s.proxy.rule({ action: "shorten_wait", path: "/v1/events", ms: 0 });
    s.answer("/v1/events", 429, "rate_limited", { headers, times: 3 });
    const watching = client.do("watch", { lease: s.name, after, count: 1 });
    await Promise.race([watching, s.asked("/v1/events", 5)]);
    await s.rival();
    assert.equal((await watching)[0].type, "acquired");
  },

  async "leaving the scope releases in spite of a moment's overload"(s) {
    const lease = await s.holder({ ttl_ms: 600_000 });
    s.answer("/v1/release", 429, "rate_limited", { headers: { "retry-after": "1" } });
    await lease.do("exit");
    await s.becomes("released");
  },
};
