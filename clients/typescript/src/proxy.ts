/** Which proxy the environment selects for an address. The rule is the same in every client. */

import { ConfigError } from "./errors.js";
import { type Fetch, type NodeProcess, nodeFetch } from "./tunnel.js";

/** How to send requests to `url`, and where they go, for messages. */
export function routeTo(url: URL): { fetch: Fetch; route: string } {
  const node = (globalThis as { process?: NodeProcess }).process;
  const direct = { fetch: ((target, init) => fetch(target, init)) as Fetch, route: url.host };
  if (!node?.getBuiltinModule) return direct;

  const variable = (name: string) => node.env[name] ?? node.env[name.toUpperCase()] ?? "";
  const address = variable(`${url.protocol.slice(0, -1)}_proxy`) || variable("all_proxy");
  const exceptions = variable("no_proxy").toLowerCase().split(",");
  if (!address || isLoopback(url.hostname) || exceptions.some((each) => covers(each.trim(), url))) {
    // Node's own `fetch` can be told to use the proxy, and then does so for loopback too.
    const flags = `${node.env.NODE_OPTIONS} ${node.execArgv}`;
    const proxied = node.env.NODE_USE_ENV_PROXY || flags.includes("--use-env-proxy");
    return proxied ? { ...direct, fetch: nodeFetch(node, url) } : direct;
  }
  const whole = address.includes("://") ? address : `http://${address}`;
  if (!/^https?:/i.test(whole) || !URL.canParse(whole)) {
    const variables = "https_proxy, http_proxy or all_proxy";
    throw new ConfigError("bad_config", `The proxy in ${variables} must be http(s)://HOST[:PORT].`);
  }
  const proxy = new URL(whole);
  return {
    fetch: nodeFetch(node, url, proxy),
    route: `${url.host} through the proxy ${proxy.host}`,
  };
}

function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);
}

function covers(entry: string, url: URL): boolean {
  if (entry.endsWith("*")) return url.hostname.startsWith(entry.slice(0, -1));
  const domain = `.${entry.replace(/^[*.]+/, "")}`;
  return [url.hostname, url.host].some((host) => `.${host}`.endsWith(domain));
}
