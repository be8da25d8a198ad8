// What the tools do, and what they tell a model.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../server/serve.mjs";
import { caller, eventually, presented, unique } from "./support.mjs";

const MINUTE = 60_000;
const server = await startServer();
after(server.stop);
const root = caller(server);
const { ok, refused, acquire } = root;
const { tools } = (await root.stateless("tools/list")).json.result;
const leaseOf = ({ lease }) => root.http("GET", `/v1/lease?lease=${lease}`);
const write = (grant, args) => ({ ...presented(grant), seq: 1, set: { k: 1 }, ...args });

test("a lease lasts 15 minutes unless the call says otherwise", async () => {
  assert.equal((await acquire()).ttl_ms, 15 * MINUTE);
  assert.equal((await acquire({ ttl_ms: null })).ttl_ms, 15 * MINUTE);
  assert.equal((await acquire({ ttl_ms: 5 * MINUTE })).ttl_ms, 5 * MINUTE);
  const claimed = await ok("claim_lease", { leases: [unique("task")], holder: "a" });
  assert.equal(claimed.ttl_ms, 15 * MINUTE);
});

test("a write renews, and says which seq comes next", async () => {
  const grant = await acquire();
  await eventually(async () => (await leaseOf(grant)).remaining_ms < grant.remaining_ms - 10);
  assert.match((await ok("write_state", write(grant))).advice, /`seq` 2\./);
  assert.ok((await leaseOf(grant)).expires_at > grant.expires_at);
});

test("a renewal keeps the token and moves the deadline", async () => {
  const grant = await acquire();
  const renewed = await ok("renew_lease", { ...presented(grant), ttl_ms: 60 * MINUTE });
  assert.equal(renewed.token, grant.token);
  assert.ok(renewed.expires_at >= grant.expires_at + 45 * MINUTE);
});

test("a claim resent under a new request id takes no second task", async () => {
  const args = { leases: [unique("task"), unique("task")], holder: "a", secret: unique("s") };
  const [first, again] = [await ok("claim_lease", args), await ok("claim_lease", args)];
  assert.deepEqual([presented(again), again.replayed], [presented(first), true]);
  assert.match(again.advice, /another run may be using it/);
});

test("a resent write is a replay, and cannot undo a later one", async () => {
  const grant = await acquire();
  await ok("write_state", write(grant));
  assert.equal((await ok("write_state", write(grant))).replayed, true);
  await ok("write_state", write(grant, { seq: 2, set: { k: 2 } }));
  assert.equal((await refused("seq_used", "write_state", write(grant))).next_seq, 3);
  assert.equal((await ok("read_state", { lease: grant.lease, key: "k" })).value, 2);
});

test("a completed task is not claimed again", async () => {
  const leases = [unique("task")];
  const grant = await ok("claim_lease", { leases, holder: "a" });
  const written = await ok("write_state", write(grant, { then: "complete" }));
  assert.match(written.advice, /no longer hold/);
  await refused("all_completed", "claim_lease", { leases, holder: "b" });
});

test("an agent that overslept is refused, and told how to resume", async () => {
  const grant = await acquire({ ttl_ms: 1000 });
  await eventually(async () => (await leaseOf(grant)).status === "expired");
  assert.match((await refused("lease_expired", "write_state", write(grant))).text, /`if_token`/);
  const resumed = await acquire({ lease: grant.lease, if_token: grant.token });
  assert.match(resumed.advice, /half-done work/);
});

test("a stale write is told to stop, and is not shown the token that would pass", async () => {
  const old = await acquire();
  await ok("release_lease", presented(old));
  const successor = await acquire({ lease: old.lease, holder: "b" });
  const { text } = await refused("stale_token", "write_state", write(old));
  assert.match(text, /granted again.*\nYou do NOT hold the lease/);
  assert.ok(!text.includes(successor.token));
});

test("a token taken from the list is no use", async () => {
  const { lease } = await acquire();
  const [{ token }] = (await ok("list_leases", { prefix: lease })).leases;
  const guess = write({ lease, token, secret: unique("s") });
  assert.match((await refused("wrong_secret", "write_state", guess)).text, /Never try another/);
});

test("a held lease says who holds it and why, and takeover does not help", async () => {
  const { lease } = await acquire({ meta: { doing: "tests" } });
  const { text } = await refused("held", "acquire_lease", { lease, holder: "b", takeover: true });
  assert.match(text, /held by "a"/);
  assert.match(text, /"meta":\{"doing":"tests"\}/);
});

test("a waiting call gets the lease when it is released", async () => {
  const grant = await acquire();
  const waiting = acquire({ lease: grant.lease, holder: "b", wait_ms: MINUTE });
  await eventually(async () => (await leaseOf(grant)).waiters === 1);
  await ok("release_lease", presented(grant));
  assert.equal((await waiting).holder, "b");
});

test("a wait is cut to 45 s, so that a host which allows 60 s gets its result", async () => {
  const grant = await acquire();
  const holder = unique("patient");
  const waiting = acquire({ lease: grant.lease, holder, wait_ms: MINUTE });
  await eventually(async () => (await leaseOf(grant)).waiters === 1);
  const place = "SELECT lapses_at - since AS ms FROM waiters WHERE holder = ?";
  // A place outlasts its call by 10 s.
  assert.deepEqual((await server.sql(place, [holder])).results, [{ ms: 45_000 + 10_000 }]);
  await ok("release_lease", presented(grant));
  await waiting;
});

test("readers share a lease, and a list by its name shows them", async () => {
  const { lease } = await acquire({ mode: "shared" });
  await acquire({ lease, holder: "b", mode: "shared" });
  const { holders } = await ok("list_leases", { lease, status: null });
  assert.deepEqual(
    holders.map(({ holder, mode }) => `${holder} ${mode}`),
    ["a shared", "b shared"],
  );
});

test("a release of several is an error if one was lost", async () => {
  const leases = [unique("file"), unique("file")];
  const { token, secret } = await acquire({ lease: undefined, leases });
  await root.http("POST", "/v1/revoke", { lease: leases[1], token });
  const result = await root.result("release_lease", { leases, token, secret });
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, /^REFUSED IN PART.*\n.*\n.*lease_revoked/);
  assert.match(result.structuredContent.advice, /was not released by this call/);
});

test("bad arguments are a result that names the near miss", async () => {
  const args = { lease: "x", holder: "a", ttl: 5 };
  assert.match((await refused("invalid_request", "acquire_lease", args)).text, /mean `ttl_ms`/);
  await refused("invalid_request", "acquire_lease", []);
  await refused("invalid_request", "write_state", undefined);
});

test("a value reads back byte for byte", async () => {
  const { lease, token, secret } = await acquire();
  const value = '{"z": 123456789012345678901234567890, "a":1.0}';
  const args = `{"lease":"${lease}","token":${token},"secret":"${secret}","set":{"k":${value}}}`;
  const params = `{"name":"write_state","arguments":${args}}`;
  await root.post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`);
  const { content } = await root.result("read_state", { lease, key: "k" });
  assert.ok(content[0].text.includes(`"value":${value},`), content[0].text);
});

test("a claim with the largest payload is sent once, as text", async () => {
  const [queue, payload] = [`${unique("queue")}/`, "x".repeat(65_534)];
  await ok("add_tasks", { queue, tasks: [{ id: "1", payload }] });
  const result = await root.result("claim_task", { queue, holder: "a", secret: unique("s") });
  assert.equal(JSON.parse(result.content[0].text).task.payload, payload);
  assert.equal(result.structuredContent, undefined);
});

test("a partial list says so", async () => {
  const grant = await acquire();
  await ok("write_state", write(grant, { set: { a: 1, b: 2 } }));
  const first = await ok("read_state", { lease: grant.lease, limit: 1 });
  const last = await ok("read_state", { lease: grant.lease, after: first.next });
  assert.match(first.advice, /NOT complete/);
  assert.deepEqual([last.entries[0].key, last.advice], ["b", undefined]);
});

test("an agent finds its lease behind more of others' than one page looks through", async () => {
  const names = (batch) => Array.from({ length: 256 }, (_, n) => `crowd/${batch}-${n}`);
  for (let batch = 0; batch < 40; batch++) {
    const body = { leases: names(batch), holder: "others", ttl_ms: 60 * MINUTE };
    await root.http("POST", "/v1/acquire", body);
  }
  await acquire({ lease: "crowd/last", holder: "me" });
  const page = await root.http("GET", "/v1/leases?prefix=crowd/&status=held&holder=me");
  assert.deepEqual([page.leases, typeof page.next], [[], "string"]);
  const listed = await ok("list_leases", { prefix: "crowd/", status: "held", holder: "me" });
  assert.deepEqual([listed.leases.map(({ lease }) => lease), listed.next], [["crowd/last"], null]);
});

test("the whole list of tools is under 14,000 characters", (t) => {
  const { length } = JSON.stringify(tools);
  t.diagnostic(`${tools.length} tools, ${length} characters`);
  assert.ok(length < 14_000);
});

test("the first release's tools still offer all their arguments, and require no more", () => {
  for (const [name, [required, optional]] of Object.entries({
    acquire_lease: ["holder secret", "lease leases ttl_ms meta wait_ms if_token takeover"],
    claim_lease: ["leases holder secret", "ttl_ms meta wait_ms"],
    renew_lease: ["token secret", "lease leases ttl_ms"],
    release_lease: ["token secret", "lease leases complete reserve_for reserve_ms"],
    list_leases: ["", "prefix status holder limit after"],
    read_state: ["lease", "key prefix limit after"],
    write_state: ["lease token secret seq", "set delete then"],
  })) {
    const { inputSchema } = tools.find((tool) => tool.name === name);
    assert.equal((inputSchema.required ?? []).join(" "), required, name);
    for (const field of optional.split(" ")) assert.ok(field in inputSchema.properties, field);
  }
});

test("a tool takes only the arguments that it offers", async () => {
  const args = { queue: "q/", holder: "a", secret: unique("s") };
  const { text } = await refused("invalid_request", "claim_task", { ...args, limit: 2 });
  assert.match(text, /are: queue, holder, secret, ttl_ms, wait_ms, meta\./);
});
