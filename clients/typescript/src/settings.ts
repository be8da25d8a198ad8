/** A client's settings, checked once. */

import { ConfigError } from "./errors.js";
import type { Answer, Outgoing } from "./exchange.js";
import { Gateway } from "./gateway.js";
import { type Route, routeTo } from "./proxy.js";

export interface Environment {
  FENCEPOST_URL?: string;
  FENCEPOST_KEY?: string;
  FENCEPOST_LEASE?: string;
  FENCEPOST_TOKEN?: string;
  FENCEPOST_SECRET?: string;
}

export interface ClientOptions {
  /** Default: FENCEPOST_URL. */
  url?: string;
  /** Default: FENCEPOST_KEY. */
  key?: string;
  /** Where those variables are read. Default: `process.env`. In a Worker, pass its `env`. */
  env?: Environment;
  /** Labels this client's grants. Default: a random name. */
  holder?: string;
  /** Bounds one attempt. Default: 15,000. */
  timeoutMs?: number;
  /** Bounds the resending that follows a first failure. Default: 30,000. */
  retryForMs?: number;
  /** Sends the requests, for instance through a service binding. Default: the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface Settings extends Required<Omit<ClientOptions, "fetch">>, Route {
  gateway: Gateway;
  /** May get a request's answer by other means. If it gives none, the request is sent. */
  carry?: (outgoing: Outgoing) => Promise<Answer<unknown> | undefined>;
}

export function resolve(options: ClientOptions): Settings {
  const env = options.env ?? (globalThis as { process?: { env: Environment } }).process?.env ?? {};
  const { timeoutMs = 15_000, retryForMs = 30_000 } = options;
  const url = given(options.url, "url", env, "FENCEPOST_URL").trim().replace(/\/+$/, "");
  const key = given(options.key, "key", env, "FENCEPOST_KEY").trim();
  if (!/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(url) || !URL.canParse(url)) {
    throw misconfigured("The URL must be http(s)://HOST[:PORT][/PATH], with nothing more.");
  }
  if (!/^[ -~]+$/.test(key)) throw misconfigured("The key must be printable ASCII on one line.");
  if (!(timeoutMs > 0 && timeoutMs <= 2 ** 30 && retryForMs >= 0)) {
    throw misconfigured("`timeoutMs` must be from 1 to 2^30, and `retryForMs` at least 0.");
  }
  let holder = options.holder;
  return {
    url,
    key,
    env,
    timeoutMs,
    retryForMs,
    ...(options.fetch ? { fetch: options.fetch, route: new URL(url).host } : routeTo(new URL(url))),
    gateway: new Gateway(),
    // Made on first use, because a Worker may not draw random numbers while it starts.
    get holder() {
      holder ??= `js-${randomHex(6)}`;
      return holder;
    },
  };
}

/** An argument, or else the environment variable that stands for it. */
export function given(
  value: string | undefined,
  argument: string,
  env: Environment,
  variable: keyof Environment,
): string {
  const found = value ?? env[variable];
  if (!found) throw misconfigured(`Set ${variable}, or pass \`${argument}\`.`);
  return found;
}

export function misconfigured(detail: string): ConfigError {
  return new ConfigError("bad_config", detail);
}

export function newSecret(): string {
  return randomHex(32);
}

function randomHex(length: number): string {
  const bytes = crypto.getRandomValues(new Uint8Array(length));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
