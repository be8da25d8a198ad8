/** A client's settings, checked once. */
import { ConfigError } from "./errors.js";
import { Gateway } from "./gateway.js";
import type { ClientOptions, Environment } from "./options.js";
export interface Settings extends Required<ClientOptions> {
    /** Where requests go, for messages. */
    route: string;
    gateway: Gateway;
}
export declare function resolve(options: ClientOptions): Settings;
/** An argument, or else the environment variable that stands for it. */
export declare function given(value: string | undefined, argument: string, env: Environment, variable: keyof Environment): string;
export declare function misconfigured(detail: string): ConfigError;
export declare function newSecret(): string;
