/** A client's settings, checked once. */
import { ConfigError } from "./errors.js";
import type { Answer, Outgoing } from "./exchange.js";
import { Gateway } from "./gateway.js";
import { type Route } from "./proxy.js";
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
export declare function resolve(options: ClientOptions): Settings;
/** An argument, or else the environment variable that stands for it. */
export declare function given(value: string | undefined, argument: string, env: Environment, variable: keyof Environment): string;
export declare function misconfigured(detail: string): ConfigError;
export declare function newSecret(): string;
