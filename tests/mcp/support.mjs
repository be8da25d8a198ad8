// Speaking MCP by hand, for the tests that need exact headers and bytes.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

export const STATELESS = "2026-07-28";
export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
export const META = { [VERSION_KEY]: STATELESS, "io.modelcontextprotocol/clientCapabilities": {} };

export const unique = (name) => `${name}-${randomUUID()}`;
export const presented = ({ lease, token, secret }) => ({ lease, token, secret });

export async function eventually(condition) {
  while (!(await condition())) await sleep(50);
}

export function caller(server, key = server.key) {
  let lastId = 0;

  /** A header set to `undefined` is left out. */
  async function send(method, path, body, headers = {}) {
    const all = Object.entries({ authorization: `Bearer ${key}`, connection: "close", ...headers });
    const response = await fetch(server.url + path, {
      method,
      headers: all.filter(([, value]) => value !== undefined),
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    const json = text === "" ? undefined : JSON.parse(text);
    return { status: response.status, headers: response.headers, text, json };
  }

  const post = (body, headers) => send("POST", "/mcp", body, headers);

  const handshake = (method, params, headers) =>
    post({ jsonrpc: "2.0", id: ++lastId, method, params }, headers);

  function stateless(method, params = {}, headers = {}) {
    const mirrors = {
      "mcp-protocol-version": STATELESS,
      "mcp-method": method,
      "mcp-name": params.name,
    };
    return handshake(method, { _meta: META, ...params }, { ...mirrors, ...headers });
  }

  async function result(name, args) {
    const answer = await stateless("tools/call", { name, arguments: args });
    assert.equal(answer.status, 200, answer.text);
    return answer.json.result;
  }

  async function http(method, path, body) {
    const answer = await send(method, path, body);
    assert.equal(answer.status, 200, answer.text);
    return answer.json;
  }

  return { send, post, handshake, stateless, http, ...tools(result) };
}

/** Checked tool calls, over any function that gives a call's result. */
export function tools(result) {
  async function ok(name, args) {
    const { isError, content, structuredContent } = await result(name, args);
    assert.equal(isError, false, content[0].text);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    return structuredContent;
  }

  async function refused(code, name, args) {
    const { isError, content, structuredContent } = await result(name, args);
    const { text } = content[0];
    assert.equal(isError, true, text);
    assert.equal(structuredContent.code, code, text);
    assert.ok(text.startsWith(`REFUSED (${code})`), text);
    assert.ok(text.includes(structuredContent.advice ?? ""), text);
    return { ...structuredContent, text };
  }

  const acquire = (args) =>
    ok("acquire_lease", { lease: unique("lease"), holder: "a", secret: unique("s"), ...args });

  return { result, ok, refused, acquire };
}

export const mint = (server, role, prefixes) =>
  caller(server).http("POST", "/v1/keys", { name: unique(role), role, prefixes });

/** Makes a grant run out, as time would. */
export async function expire(server, { token }) {
  await server.sql("UPDATE leases SET expires_at = acquired_at + 1 WHERE token = ?", [token]);
  await server.sql("UPDATE tasks SET due_at = 1 WHERE token = ?", [token]);
}
