/** A client's settings, checked once. */
import { ConfigError } from "./errors.js";
import { Gateway } from "./gateway.js";
import { routeTo } from "./proxy.js";
export function resolve(options) {
    const env = options.env ?? globalThis.process?.env ?? {};
    const { timeoutMs = 15_000, retryForMs = 30_000 } = options;
    const url = given(options.url, "url", env, "FENCEPOST_URL").trim().replace(/\/+$/, "");
    const key = given(options.key, "key", env, "FENCEPOST_KEY").trim();
    if (!/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(url) || !URL.canParse(url)) {
        throw misconfigured("The URL must be http(s)://HOST[:PORT][/PATH], with nothing more.");
    }
    if (!/^[ -~]+$/.test(key))
        throw misconfigured("The key must be printable ASCII on one line.");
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
export function given(value, argument, env, variable) {
    const found = value ?? env[variable];
    if (!found)
        throw misconfigured(`Set ${variable}, or pass \`${argument}\`.`);
    return found;
}
export function misconfigured(detail) {
    return new ConfigError("bad_config", detail);
}
export function newSecret() {
    return randomHex(32);
}
function randomHex(length) {
    const bytes = crypto.getRandomValues(new Uint8Array(length));
    return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
