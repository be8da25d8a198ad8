// The one call that gives a holder back what it had.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startAgent } from "./sdks.mjs";
import { expire, presented, unique } from "./support.mjs";

const HOUR = 3_600_000;
const { server, root, result, ok, refused } = await startAgent();

/** A holder with a directory of names to itself. */
function agent() {
  const holder = unique("agent");
  const at = (name) => `${holder}/${name}`;
  const own = (args) => ({ holder, secret: unique("s"), ttl_ms: HOUR, ...args });
  return {
    holder,
    at,
    acquire: (name, args) => ok("acquire_lease", own({ lease: at(name), ...args })),
    acquireAll: (names, args) => ok("acquire_lease", own({ leases: names.map(at), ...args })),
    async claim(task, args) {
      await ok("add_tasks", { queue: at("queue/"), tasks: [task] });
      return ok("claim_task", own({ queue: at("queue/"), ...args }));
    },
    resume: (args) => ok("resume", { holder, secret: unique("s"), ...args }),
    holding: async () => (await root.http("GET", `/v1/holders?holder=${holder}`)).holders,
  };
}
const terms = ({ lease, holder, mode, ttl_ms, meta }) => ({ lease, holder, mode, ttl_ms, meta });
const names = (grants) => grants.map(({ lease }) => lease).sort();

/** One grant of each kind. Gives the exclusive ones. */
async function holdEveryKind(me) {
  await me.acquire("docs/", { mode: "shared", meta: { doing: "review" } });
  return [
    await me.acquire("plan", { meta: { step: 3 }, ttl_ms: 2 * HOUR }),
    await me.acquireAll(["a", "b"], { meta: ["both"] }),
    await me.claim({ id: "1", payload: { n: 1 }, with: [me.at("file")] }, { meta: "task" }),
  ];
}

for (const hasExpired of [false, true]) {
  const which = hasExpired ? "that expired untouched" : "that are live";

  test(`grants ${which} come back with their meta, TTL and grouping`, async () => {
    const me = agent();
    const old = await holdEveryKind(me);
    const before = await me.holding();
    if (hasExpired) for (const grant of old) await expire(server, grant);
    const { grants, lost, more } = await me.resume();
    assert.deepEqual([grants.length, lost, more], [5, [], false]);
    assert.deepEqual((await me.holding()).map(terms), before.map(terms));

    const of = (name) => grants.find(({ lease }) => lease === me.at(name));
    assert.deepEqual([of("plan").meta, of("plan").ttl_ms], [{ step: 3 }, 2 * HOUR]);
    await ok("renew_lease", { ...presented(of("a")), lease: null, leases: ["a", "b"].map(me.at) });
    await refused("stale_token", "write_state", { ...presented(old[0]), seq: 1, set: { k: 1 } });
    const { task, also, token } = of("queue/1");
    assert.deepEqual([task.payload, task.attempt], [{ n: 1 }, hasExpired ? 2 : 1]);
    assert.deepEqual([names(also), also[0].token], [[me.at("file")], token]);
    await ok("finish_task", { ...presented(of("queue/1")), result: {} });
    await ok("release_lease", presented(of("docs/")));
    assert.deepEqual(names(await me.holding()), ["a", "b", "plan"].map(me.at));
  });

  test(`a repeat for grants ${which} fences nothing that the first call gave`, async () => {
    const me = agent();
    const old = await holdEveryKind(me);
    if (hasExpired) for (const grant of old) await expire(server, grant);
    const secret = unique("s");
    const [first, again] = [await me.resume({ secret }), await me.resume({ secret })];
    const all = ({ grants }) => new Set(grants.map(presented));
    assert.deepEqual(all(again), all(first));
    assert.ok(again.grants.every(({ replayed }) => replayed));
  });
}

test("what was released, revoked or held by another since does not come back", async () => {
  const me = agent();
  await ok("release_lease", presented(await me.acquire("released")));
  await root.http("POST", "/v1/revoke", presented(await me.acquire("revoked")));
  await expire(server, await me.acquire("taken"));
  await ok("release_lease", presented(await me.acquire("taken", { holder: "other" })));
  const { grants, lost, advice } = await me.resume();
  assert.deepEqual([grants, lost], [[], []]);
  assert.match(advice, /nothing to resume/);
});

test("a lease whose directory another has held since does not come back", async () => {
  const me = agent();
  const grant = await me.acquireAll(["dir/a", "b"]);
  await expire(server, grant);
  await refused("lease_expired", "renew_lease", presented(grant.grants[0]));
  await ok("release_lease", presented(await me.acquire("dir/", { holder: "other" })));
  assert.deepEqual(names((await me.resume()).grants), [me.at("b")]);
});

test("a task that expired on its last attempt is lost, and its files stay free", async () => {
  const me = agent();
  await expire(server, await me.claim({ id: "1", max_attempts: 1, with: [me.at("file")] }));
  const { lost, advice } = await me.resume();
  assert.deepEqual(lost, [{ lease: me.at("queue/1"), code: "not_ready" }]);
  assert.match(advice, /did NOT come back/);
  assert.deepEqual(await me.holding(), []);
});

test("an expired task does not take its file from the holder's later grant", async () => {
  const me = agent();
  await expire(server, await me.claim({ id: "1", with: [me.at("file")] }));
  await me.acquire("file");
  const { grants, lost } = await me.resume();
  assert.deepEqual([names(grants), names(lost)], [[me.at("file")], [me.at("queue/1")]]);
  await ok("renew_lease", presented(grants[0]));
});

test("other readers' grants, another key's and those outside the prefix are left alone", async () => {
  const me = agent();
  await me.acquire("in/docs", { mode: "shared" });
  const others = [
    await me.acquire("in/docs", { mode: "shared", holder: "other" }),
    await root.acquire({ lease: me.at("in/docs"), holder: me.holder, mode: "shared" }),
    await me.acquire("out"),
  ];
  const { grants, advice } = await me.resume({ prefix: me.at("in/") });
  assert.deepEqual(names(grants), [me.at("in/docs")]);
  assert.match(advice, /another key/);
  for (const grant of others) await ok("renew_lease", presented(grant));
});

/** More grants than one round trip brings back. Gives the arguments that resume them. */
async function hold120() {
  const { holder, at } = agent();
  const acquire = (n) => ({ op: "acquire", lease: at(n), holder, ttl_ms: HOUR });
  for (const from of [0, 60]) {
    const ops = Array.from({ length: 60 }, (_, n) => acquire(from + n));
    await root.http("POST", "/v1/batch", { ops });
  }
  return { holder, secret: unique("s") };
}

const count = ({ grants, not_shown }) => grants.length + (not_shown?.grants ?? 0);

const loseAnswersAfter = (skip) =>
  server.probe("/fault", { when: "after", error: "Network connection lost", skip, times: null });

test("120 separate grants come back in three round trips", async () => {
  const args = await hold120();
  await server.probe("/reset", {});
  const all = await root.ok("resume", args);
  assert.deepEqual([count(all), all.more, (await server.probe()).trips.length], [120, false, 3]);
});

test("a failure partway gives the grants so far, and the same call gets the rest", async () => {
  const args = await hold120();
  await loseAnswersAfter(2);
  const part = await root.ok("resume", args);
  await server.probe("/reset", {});
  assert.deepEqual([count(part), part.lost, part.more], [100, [], true]);
  assert.match(part.advice, /NOT all.*same arguments/);
  assert.equal(count(await root.ok("resume", args)), 120);
  await root.ok("renew_lease", presented(part.grants[0]));
});

test("if the database's answer is lost, the same call gets everything", async () => {
  const me = agent();
  await holdEveryKind(me);
  const args = { holder: me.holder, secret: unique("s") };
  await loseAnswersAfter(1);
  const { structuredContent } = await result("resume", args);
  await server.probe("/reset", {});
  assert.match(structuredContent.verdict, /^OUTCOME UNKNOWN/);
  assert.match(structuredContent.advice, /same arguments/);
  assert.equal((await ok("resume", args)).grants.length, 5);
});
