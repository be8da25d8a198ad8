/**
 * Reaching the service through the proxy that the environment names. Node's `http.Agent` does the
 * tunnelling and reads `no_proxy`. Nothing is imported, so that the package bundles for a Worker.
 */

import { ConfigError } from "./errors.js";

type Fetch = (url: string, init: RequestInit) => Promise<Response>;

// The little that is used of Node, whose own types a Worker's project does not have.
interface NodeProcess {
  env: Record<string, string | undefined>;
  execArgv: string[];
  versions: { node: string };
  getBuiltinModule?: (name: string) => Http;
}
interface Http {
  Agent: new (options: object) => object;
  request(url: string, options: object, answered: (head: Incoming) => void): Outgoing;
}
interface Incoming extends AsyncIterable<Uint8Array<ArrayBuffer>> {
  statusCode: number;
  headers: Record<string, string>;
}
interface Outgoing {
  on(event: "error", listener: (error: Error) => void): Outgoing;
  end(body?: unknown): void;
}

export interface Route {
  fetch: Fetch;
  /** Where requests go, for messages. */
  route: string;
  /** The options of an `http.Agent` that takes the same way, if Node can. */
  agent?: { proxyEnv?: object };
}

export function routeTo(url: URL): Route {
  const node = (globalThis as { process?: NodeProcess }).process;
  const direct = { fetch: ((target, init) => fetch(target, init)) as Fetch, route: url.host };
  if (!node?.getBuiltinModule) return direct;

  const scheme = url.protocol.slice(0, -1);
  const http = () => node.getBuiltinModule?.(scheme) as Http;
  const variable = (name: string) => node.env[name] ?? node.env[name.toUpperCase()] ?? "";
  const address = variable(`${scheme}_proxy`) || variable("all_proxy");
  if (!address || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    // Node's own `fetch` can be told to use the proxy, and then does so for loopback too.
    const flags = `${node.env.NODE_OPTIONS} ${node.execArgv}`;
    const proxied = node.env.NODE_USE_ENV_PROXY || flags.includes("--use-env-proxy");
    return { ...direct, ...(proxied && { fetch: fetchOn(http()) }), agent: {} };
  }
  const whole = address.includes("://") ? address : `http://${address}`;
  const variables = "https_proxy, http_proxy or all_proxy";
  if (!/^https?:/i.test(whole) || !URL.canParse(whole)) {
    throw new ConfigError("bad_config", `The proxy in ${variables} must be http(s)://HOST[:PORT].`);
  }
  const [major = 0, minor = 0] = node.versions.node.split(".").map(Number);
  if (major === 22 ? minor < 21 : major === 24 ? minor < 5 : major < 24) {
    const detail = `The proxy in ${variables} needs Node 22.21 or 24.5. Upgrade, or pass \`fetch\`.`;
    throw new ConfigError("bad_config", detail);
  }
  const proxy = new URL(whole);
  // Node takes a name to cover its subdomains only if it starts with a dot.
  const no_proxy = variable("no_proxy").replace(/[^,\s]+/g, "$&,.$&");
  const unless = no_proxy && " (unless no_proxy names the host)";
  const proxyEnv = { [`${scheme}_proxy`]: proxy.href, no_proxy };
  return {
    fetch: fetchOn(http(), proxyEnv),
    agent: { proxyEnv },
    route: `${url.host} through the proxy ${proxy.host}${unless}`,
  };
}

/** Node's `fetch` takes no agent, so this is the little of it that the client needs. */
function fetchOn(http: Http, proxyEnv?: object): Fetch {
  const agent = new http.Agent({ keepAlive: true, timeout: 4000, proxyEnv });
  return async (url, { method, headers, body, signal }) => {
    try {
      const head = await new Promise<Incoming>((resolve, reject) => {
        // A request that still waits for its tunnel does not report its own abort.
        signal?.addEventListener("abort", () => reject(signal.reason));
        const sending = http.request(url, { method, headers, agent, signal }, resolve);
        sending.on("error", reject).end(body);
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
