// A proxy that failed to misbehave would let every test behind it pass for nothing.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "./loopback.mjs";
import { startProxy } from "./proxy.mjs";

/** A proxy in front of a server that answers with how many requests it has had. */
async function setUp(context, options) {
  let arrivals = 0;
  const server = await listen((_, response) => response.end(String(++arrivals)));
  const proxy = await startProxy({ target: server.url, maxDelayMs: 20, ...options });
  context.after(() => proxy.stop().then(server.close));
  return {
    proxy,
    send: () =>
      fetch(proxy.url, { method: "POST", body: "same" }).then(
        (response) => response.text(),
        () => "cut",
      ),
    async arrived(count) {
      while (arrivals < count) await sleep(5, undefined, { signal: context.signal });
    },
  };
}

// The action, what the client gets, how often the server sees it, and what a resend gets.
const EXPECTED = [
  ["pass", "1", 1, "2"],
  ["drop_request", "cut", 0, "1"],
  ["drop_answer", "cut", 1, "2"],
  ["delay_request", "1", 1, "2"],
  ["delay_answer", "1", 1, "2"],
  ["late_request", "cut", 1, "2"],
  ["repeat_request", "2", 2, "3"],
  ["echo_request", "1", 2, "3"],
  ["repeat_answer", "cut", 1, "1"],
];

for (const [action, first, arrivals, resend] of EXPECTED) {
  test(`${action} reaches the server ${arrivals} times`, { timeout: 60_000 }, async (context) => {
    const { proxy, send, arrived } = await setUp(context);
    proxy.rule({ action });
    assert.equal(await send(), first);
    await arrived(arrivals);
    assert.equal(await send(), resend);
  });
}

test("a seed repeats its choices, and another seed makes others", async (context) => {
  async function choices(seed) {
    const { proxy, send } = await setUp(context, { seed, chances: { answer: 0.5 } });
    for (let count = 0; count < 20; count++) await send();
    return proxy.log().map(({ action }) => action);
  }
  assert.deepEqual(await choices(1), await choices(1));
  assert.notDeepEqual(await choices(1), await choices(2));
});
