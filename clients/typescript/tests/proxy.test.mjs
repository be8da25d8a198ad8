// Node does the proxying. The shared rules are in ../../scenarios/list/proxies.mjs.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { Client } from "fencepost";
import { startForwardProxy } from "../../../tests/server/proxy-forward.mjs";
import { serve } from "./support.mjs";

const { server } = await serve();
const clientOf = (url, variables) => {
  Object.assign(process.env, variables);
  return new Client({ url, key: server.key, retryForMs: 0 });
};

test("a host with a trailing dot goes through the proxy", async (t) => {
  const proxy = await startForwardProxy(server.url);
  t.after(proxy.stop);
  const url = server.url.replace("127.0.0.1", "localhost.");
  for (const no_proxy of ["", "other,"]) {
    await clientOf(url, { http_proxy: proxy.host, no_proxy }).whoami();
  }
  assert.equal(proxy.logins.length, 2);
});

test("HTTPS asks for a tunnel, and a request whose tunnel is refused was never sent", async (t) => {
  const asked = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  const variables = { https_proxy: `127.0.0.1:${proxy.address().port}`, no_proxy: "" };
  const address = `localhost.:${new URL(server.url).port}`;
  const refusal = { code: "unavailable", mayHaveApplied: false, detail: /403/ };
  await assert.rejects(clientOf(`https://${address}`, variables).reopen("a", 1), refusal);
  assert.deepEqual(asked, [address]);
});
