// The endpoint itself: revisions, headers, origins and malformed messages.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { after, test } from "node:test";
import { startServer } from "../server/serve.mjs";
import { caller, META, STATELESS, unique, VERSION_KEY } from "./support.mjs";

const server = await startServer();
after(server.stop);
const root = caller(server);
const HANDSHAKE = ["2025-11-25", "2025-06-18", "2025-03-26"];
const ping = (id) => ({ jsonrpc: "2.0", id, method: "ping" });
const initialized = { jsonrpc: "2.0", method: "notifications/initialized" };

function assertFault(answer, status, code) {
  assert.deepEqual([answer.status, answer.json.error?.code], [status, code], answer.text);
}

test("discovery names the revisions, the server and how long to cache", async () => {
  const { result } = (await root.stateless("server/discover")).json;
  assert.deepEqual(result.supportedVersions, [STATELESS, ...HANDSHAKE]);
  assert.deepEqual(result.capabilities, { tools: {} });
  assert.equal(result._meta["io.modelcontextprotocol/serverInfo"].name, "fencepost");
  assert.deepEqual([result.resultType, result.cacheScope], ["complete", "private"]);
  assert.ok(result.ttlMs > 0);
});

test("initialize agrees to each older revision, and starts no session", async () => {
  for (const protocolVersion of HANDSHAKE) {
    const answer = await root.handshake("initialize", { protocolVersion });
    assert.equal(answer.json.result.protocolVersion, protocolVersion);
    assert.equal(answer.headers.get("mcp-session-id"), null);
  }
});

test("initialize offers the newest handshake revision in place of any other", async () => {
  for (const protocolVersion of ["2024-11-05", STATELESS, "2099-01-01"]) {
    const headers = { "mcp-protocol-version": protocolVersion };
    const answer = await root.handshake("initialize", { protocolVersion }, headers);
    assert.equal(answer.json.result.protocolVersion, HANDSHAKE[0]);
  }
});

test("an unknown revision is refused with the list of known ones", async () => {
  const headers = { "mcp-protocol-version": "2099-01-01" };
  const _meta = { ...META, [VERSION_KEY]: "2099-01-01" };
  for (const params of [{ _meta }, {}]) {
    const answer = await root.handshake("tools/list", params, headers);
    assertFault(answer, 400, -32022);
    const supported = [STATELESS, ...HANDSHAKE];
    assert.deepEqual(answer.json.error.data, { supported, requested: "2099-01-01" });
  }
});

for (const [header, wrong] of [
  ["mcp-protocol-version", HANDSHAKE[0]],
  ["mcp-method", "tools/list"],
  ["mcp-name", "read_state"],
]) {
  test(`a missing or different ${header} header stops the call`, async () => {
    const lease = unique("mirror");
    const params = { name: "acquire_lease", arguments: { lease, holder: "a" } };
    for (const value of [undefined, wrong]) {
      assertFault(await root.stateless("tools/call", params, { [header]: value }), 400, -32020);
    }
    assert.equal((await root.send("GET", `/v1/lease?lease=${lease}`)).status, 404);
  });
}

test("an older revision cannot be used to slip a call past its headers", async () => {
  const headers = { "mcp-method": "tools/call", "mcp-name": "read_state" };
  assertFault(await root.handshake("tools/call", { name: "list_leases" }, headers), 400, -32020);
});

test("a tool's name may be wrapped in Base64 in its header", async () => {
  const headers = { "mcp-name": `=?base64?${btoa("list_leases")}?=` };
  const answer = await root.stateless("tools/call", { name: "list_leases" }, headers);
  assert.equal(answer.json.result.isError, false);
});

test("a stateless request must state its revision and capabilities", async () => {
  for (const _meta of [undefined, { [VERSION_KEY]: STATELESS }]) {
    assertFault(await root.stateless("tools/list", { _meta }), 400, -32602);
  }
});

test("an unknown method is a 404 only where that cannot mean an ended session", async () => {
  assertFault(await root.stateless("resources/list"), 404, -32601);
  assertFault(await root.handshake("resources/list"), 200, -32601);
});

test("an unknown tool is answered with the names of the real ones", async () => {
  const answer = await root.stateless("tools/call", { name: "acquire" });
  assertFault(answer, 200, -32602);
  assert.match(answer.json.error.message, /acquire_lease/);
});

test("notifications and responses get 202 with no body", async () => {
  for (const message of [initialized, { jsonrpc: "2.0", id: 1, result: {} }, [initialized]]) {
    const { status, text } = await root.post(message);
    assert.deepEqual([status, text], [202, ""]);
  }
});

test("an id comes back byte for byte", async () => {
  for (const id of ["0", "-7", "123456789012345678901234567890", '"a\\"é"']) {
    const { text } = await root.post(`{"jsonrpc":"2.0","id":${id},"method":"ping"}`);
    assert.equal(text, `{"jsonrpc":"2.0","id":${id},"result":{}}`);
  }
});

test("a malformed message gets the JSON-RPC error for its fault", async () => {
  for (const [message, code] of [
    ["", -32700],
    ['{"jsonrpc":', -32700],
    ["[1,", -32700],
    ["42", -32600],
    ["[]", -32600],
    ['{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}', -32600],
    [{ ...ping(1), jsonrpc: "1.0" }, -32600],
    [{ ...ping(1), method: 7 }, -32600],
    [{ ...ping(1), params: [] }, -32600],
    [{ ...ping(1), params: { _meta: "x" } }, -32600],
    [ping(null), -32600],
    [ping(1.5), -32600],
    [{ jsonrpc: "2.0", method: "tools/call", params: { name: "list_leases" } }, -32600],
    [{ ...ping(1), method: "tools/call" }, -32602],
  ]) {
    assertFault(await root.post(message), 400, code);
  }
});

test("the limits on a body's size and nesting hold", async () => {
  assert.equal((await root.post("[".repeat(100_000))).json.code, "invalid_request");
  assert.equal((await root.post(" ".repeat(900 * 1024 + 1))).json.code, "too_large");
});

test("revision 2025-03-26 may send a batch", async () => {
  const { json } = await root.post([ping("a"), initialized, 5, ping("b")]);
  const outcomes = json.map(({ id, error }) => id ?? error.code);
  assert.deepEqual(outcomes, ["a", -32600, "b"]);
});

test("a long batch, or one of a later revision, is refused", async () => {
  assertFault(await root.post(Array.from({ length: 11 }, (_, id) => ping(id))), 400, -32600);
  assertFault(await root.post([ping(1)], { "mcp-protocol-version": "2025-06-18" }), 400, -32600);
});

test("there is no stream to GET and no session to DELETE", async () => {
  for (const method of ["GET", "DELETE"]) {
    const { status, headers } = await root.send(method, "/mcp");
    assert.deepEqual([status, headers.get("allow")], [405, "POST"]);
  }
});

test("a foreign origin gets 403, with or without a key", async () => {
  for (const origin of ["https://other.example", "null", `${server.url}.example`]) {
    assert.equal((await root.post(ping(1), { origin })).status, 403, origin);
    assert.equal((await root.post(ping(1), { origin, authorization: undefined })).status, 403);
  }
});

test("the service's own origin is let in", async () => {
  assert.equal((await root.post(ping(1), { origin: server.url })).status, 200);
});

test("a name rebound to a local server is not its own origin", async () => {
  const host = "localhost.other.example";
  const headers = { host, origin: `http://${host}`, authorization: `Bearer ${server.key}` };
  const sent = request(`${server.url}/mcp`, { method: "POST", headers, agent: false });
  const [response] = await once(sent.end(JSON.stringify(ping(1))), "response");
  assert.equal(response.resume().statusCode, 403);
});
