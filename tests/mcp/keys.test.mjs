// Keys, scopes, rate limits, failures and logs are those of the HTTP API.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../server/serve.mjs";
import { caller, eventually, mint, presented, unique } from "./support.mjs";

const server = await startServer({ probe: true });
after(server.stop);
const root = caller(server);
const agent = async (role, prefixes) => caller(server, (await mint(server, role, prefixes)).key);

test("a missing or made-up key gets 401", async () => {
  for (const authorization of [undefined, "Bearer made-up-key-of-some-length"]) {
    const { status, headers } = await root.stateless("tools/list", {}, { authorization });
    assert.deepEqual([status, headers.get("www-authenticate")], [401, "Bearer"]);
  }
});

test("a deleted key gets 401 on its next request, whatever that is", async () => {
  const { id, key } = await mint(server, "write", ["own/"]);
  const gone = caller(server, key);
  await gone.acquire({ lease: "own/a" });
  await root.http("DELETE", `/v1/keys/${id}`);
  const call = (name, args) => gone.stateless("tools/call", { name, arguments: args });
  for (const answer of [
    await gone.handshake("initialize", { protocolVersion: "2025-11-25" }),
    await gone.post({ jsonrpc: "2.0", method: "notifications/initialized" }),
    await gone.post("{"),
    await gone.stateless("server/discover"),
    await gone.stateless("tools/list"),
    await call("acquire_lease", { lease: "own/b", holder: "a" }),
    await call("acquire_lease", { lease: "other", holder: "a" }),
    await call("list_leases", {}),
    await call("no_such_tool", {}),
  ]) {
    assert.equal(answer.status, 401, answer.text);
  }
});

test("a read key is offered only the tools that read, and refused the others", async () => {
  const reader = await agent("read", [""]);
  const { tools } = (await reader.stateless("tools/list")).json.result;
  const offered = tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]);
  assert.deepEqual(offered, [
    ["list_leases", true],
    ["read_state", true],
    ["list_tasks", true],
  ]);
  await reader.refused("forbidden", "acquire_lease", { lease: "x", holder: "a" });
  await reader.refused("forbidden", "resume", { holder: "a", secret: unique("s") });
});

test("no tool reaches outside the key's prefixes", async () => {
  const scoped = await agent("write", ["team/"]);
  const grant = presented(await root.acquire());
  const { lease } = grant;
  for (const [name, args] of Object.entries({
    acquire_lease: { lease, holder: "a" },
    claim_lease: { leases: ["team/free", lease], holder: "a" },
    renew_lease: grant,
    release_lease: grant,
    list_leases: { prefix: lease },
    read_state: { lease },
    write_state: { ...grant, set: { k: 1 } },
    resume: { holder: "a", secret: unique("s"), prefix: lease },
    add_tasks: { queue: "team/", tasks: [{ id: "1", with: [lease] }] },
    claim_task: { queue: "other/", holder: "a", secret: unique("s") },
    finish_task: { ...grant, result: {} },
    suspend_task: grant,
    list_tasks: { queue: "other/" },
  })) {
    assert.match((await scoped.refused("forbidden", name, args)).text, /starts with "team\/"/);
  }
  assert.deepEqual((await scoped.ok("list_leases", {})).leases, []);
  assert.deepEqual((await scoped.ok("resume", { holder: "a", secret: unique("s") })).grants, []);
});

test("another key cannot take over by using the same holder name", async () => {
  const { lease, holder } = await root.acquire();
  const other = await agent("write", [""]);
  await other.refused("held", "acquire_lease", { lease, holder, takeover: true });
});

test("a tool call is one round trip, granted or refused", async () => {
  const scoped = await agent("write", [""]);
  await server.probe("/reset", {});
  const { lease } = await scoped.acquire();
  await scoped.refused("held", "acquire_lease", { lease, holder: "b" });
  assert.equal((await server.probe()).trips.length, 2);
});

test("an unknown outcome is not called a refusal, and the same call then succeeds", async () => {
  const args = { ...presented(await root.acquire()), seq: 1, set: { k: 1 } };
  await server.probe("/fault", { when: "after", error: "Network connection lost", times: null });
  const failed = await root.result("write_state", args);
  await server.probe("/reset", {});
  assert.equal(failed.isError, true);
  assert.match(failed.content[0].text, /^OUTCOME UNKNOWN.*\n.*safe to resend the identical/);
  assert.equal((await root.ok("write_state", args)).replayed, true);
});

test("a refusal is logged once, without its secret or value", async () => {
  const { lease, token } = await root.acquire();
  const [secret, value] = [unique("secret"), unique("value")];
  await root.refused("wrong_secret", "write_state", { lease, token, secret, set: { k: value } });
  const holding = (text) => server.logs().filter(({ message }) => message.includes(text));
  await eventually(() => holding(lease).length > 0);
  const lines = holding(lease).map(({ message }) => JSON.parse(message));
  assert.deepEqual(
    lines.map(({ route, code }) => [route, code]),
    [["/mcp", "wrong_secret"]],
  );
  assert.deepEqual([...holding(secret), ...holding(value)], []);
});

test("a rate-limited tool call is a result that says when to call again", async (t) => {
  const limited = await startServer({ rateLimit: 1 });
  t.after(limited.stop);
  const { result, stateless } = caller(limited);
  let last;
  await eventually(async () => {
    last = await result("list_leases", {});
    return last.isError;
  });
  assert.match(last.content[0].text, /^REFUSED \(rate_limited\)[\s\S]*Call again in \d+ seconds/);
  await eventually(async () => (await stateless("tools/list")).status === 429);
});
