/**
 * Requests on Node's `http`, through a proxy's CONNECT tunnel or directly. Node's `fetch` takes no
 * proxy for one client. Nothing is imported, so that the package still bundles for a Worker.
 */

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

// The little that is used of Node, whose own types a Worker's project does not have.
export interface NodeProcess {
  env: Record<string, string | undefined>;
  execArgv: string[];
  getBuiltinModule?: (name: string) => unknown;
}
interface Socket {
  destroy(): void;
  setTimeout(ms: number): void;
}
interface Incoming extends AsyncIterable<Uint8Array<ArrayBuffer>> {
  statusCode: number;
  headers: Record<string, string>;
}
interface Outgoing {
  on(event: "error" | "timeout", listener: (error?: Error) => void): Outgoing;
  on(event: "response" | "connect", listener: (head: Incoming, socket: Socket) => void): Outgoing;
  end(body?: unknown): void;
  destroy(error: Error): void;
}
type Connected = (error: unknown, socket?: Socket) => void;
interface Modules {
  Agent: new (options: object) => { createConnection(options: object, done: Connected): void };
  request(url: string, options: object): Outgoing;
  connect(options: object): Socket;
  isIP(host: string): number;
  unescape(text: string): string;
}

const CONNECT_TIMEOUT_MS = 15_000;

export function nodeFetch(node: NodeProcess, service: URL, proxy?: URL): Fetch {
  const builtin = (name: string) => node.getBuiltinModule?.(name) as Modules;
  const httpFor = (url: URL) => builtin(url.protocol.slice(0, -1));
  const secure = service.protocol === "https:";
  const host = service.hostname.replace(/^\[|\]$/g, "");

  function tunnel(via: URL, done: Connected): void {
    const path = `${service.hostname}:${service.port || (secure ? 443 : 80)}`;
    const headers: Record<string, string> = { host: path };
    if (via.username) {
      const login = builtin("querystring").unescape(`${via.username}:${via.password}`);
      const bytes = String.fromCharCode(...new TextEncoder().encode(login));
      headers["proxy-authorization"] = `Basic ${btoa(bytes)}`;
    }
    const agent = new (httpFor(via).Agent)({ servername: serverName(via.hostname) });
    const options = { method: "CONNECT", path, headers, agent, timeout: CONNECT_TIMEOUT_MS };
    const connecting = httpFor(via).request(via.origin, options);
    connecting
      .on("timeout", () => connecting.destroy(new Error("the proxy did not connect in time")))
      .on("error", done)
      .on("connect", ({ statusCode }, socket) => {
        if (statusCode !== 200) {
          socket.destroy();
          const refusal = new Error(`the proxy answered HTTP ${statusCode}`);
          return done(Object.assign(refusal, { code: "ECONNREFUSED" }));
        }
        socket.setTimeout(0);
        const tls = { socket, host, servername: serverName(host) };
        done(null, secure ? builtin("tls").connect(tls) : socket);
      })
      .end();
  }

  /** TLS names a server only by a host name, never by an address. */
  const serverName = (name: string) => (builtin("net").isIP(name) ? "" : name);

  const agent = new (httpFor(service).Agent)({ keepAlive: true, timeout: 4000 });
  if (proxy) agent.createConnection = (_, done) => tunnel(proxy, done);

  return async (url, { method, headers, body, signal }) => {
    try {
      const head = await new Promise<Incoming>((resolve, reject) => {
        // A request that still waits for its tunnel does not report its own abort.
        signal?.addEventListener("abort", () => reject(signal.reason));
        const sending = httpFor(service).request(url, { method, headers, agent, signal });
        sending.on("error", reject).on("response", resolve).end(body);
      });
      const chunks = [];
      for await (const chunk of head) chunks.push(chunk);
      const init = { status: head.statusCode, headers: head.headers };
      return new Response(chunks.length > 0 ? new Blob(chunks) : null, init);
    } catch (cause) {
      throw new TypeError("fetch failed", { cause });
    }
  };
}
