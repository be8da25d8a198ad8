// The kind of proxy that `http_proxy` names. Whatever address a client asks for, it gets `target`.
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { Upstream } from "./proxy-actions.mjs";

/** @param {string} target */
export async function startForwardProxy(target) {
  const upstream = new Upstream(target);
  /** @type {(string | undefined)[]} the Proxy-Authorization of each request or tunnel */
  const logins = [];
  const server = createServer(async (incoming, response) => {
    const { method = "GET", url = "", headers } = incoming;
    logins.push(headers["proxy-authorization"]);
    const { pathname, search } = new URL(url);
    const request = { method, path: pathname + search, headers, body: await buffer(incoming) };
    await upstream.send(request).then(
      (answer) => response.writeHead(answer.status, answer.headers).end(answer.body),
      () => response.destroy(),
    );
  });
  server.on("connect", ({ headers }, client) => {
    logins.push(headers["proxy-authorization"]);
    const service = connect(Number(upstream.address.port), upstream.address.hostname);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(service).pipe(client);
    client.on("error", () => service.destroy());
    service.on("error", () => client.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  function stop() {
    server.close();
    server.closeAllConnections();
    upstream.close();
  }
  return { host: `127.0.0.1:${port}`, logins, stop };
}
