// Small HTTP servers on loopback.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * Listens on a free loopback port.
 * @param {import("node:http").RequestListener} handle
 */
export async function listen(handle) {
  // Idle connections stay open, so that a client never races the server's timeout.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0, noDelay: true }, handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return {
    url: `http://127.0.0.1:${port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/**
 * Serves functions as JSON routes. A route is chosen by the path's first segment, and is given
 * the request's body and the rest of the URL.
 * @param {Record<string, (body: any, rest: string) => unknown>} routes
 */
export function serveRoutes(routes) {
  return listen(async (request, response) => {
    response.setHeader("content-type", "application/json");
    try {
      const [, name = "", rest = ""] = /^\/(\w*)(.*)$/.exec(request.url ?? "") ?? [];
      const route = Object.hasOwn(routes, name) ? routes[name] : undefined;
      if (!route) throw new Error(`No route /${name}. There are: ${Object.keys(routes)}`);
      const body = await text(request);
      const input = request.method === "GET" ? undefined : JSON.parse(body || "{}");
      response.end(JSON.stringify((await route(input, rest)) ?? {}));
    } catch (error) {
      response.statusCode = 500;
      response.end(JSON.stringify({ error: String(error) }));
    }
  });
}
