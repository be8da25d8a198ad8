/** One call to the service: the identical request, resent until its outcome is known. */
import { type Problem, UnavailableError } from "./errors.js";
import type { Answer, Outgoing } from "./exchange.js";
import type { Settings } from "./settings.js";
import { type Gets, type Posts } from "./wire.js";
interface Polling {
    waitUntil?: number;
    until?: number;
    signal?: AbortSignal;
}
/** One attempt failed in a way that another may not. */
export declare class PassingError extends UnavailableError {
    /** Fencepost itself answered, and asked for the request to be sent again later. */
    overloaded: boolean;
    retryAfterMs: number;
    /** The request left, and something other than Fencepost ended it. */
    interrupted: boolean;
}
export declare function get<Path extends keyof Gets>(path: Path, query: Gets[Path]): Outgoing;
export declare function post<Path extends keyof Posts>(path: Path, fields: Posts[Path]): Outgoing;
/** A call that the service holds for as long as it may, up to the instant `waitUntil`. */
export declare function poll<Body>(settings: Settings, asking: (waitMs: number) => Outgoing, { waitUntil, until, signal }: Polling): Promise<Answer<Body>>;
/**
 * Resends for `retryForMs` after the first failure, or up to the instant `until` if later. Once the
 * service has said that it is overloaded, `overloadedUntil` counts as `until` too.
 */
export declare function call<Body>(settings: Settings, outgoing: Outgoing | (() => Outgoing), { until, overloadedUntil, resend }?: {
    overloadedUntil?: number | undefined;
    resend?: boolean | undefined;
    until?: number | undefined;
}): Promise<Answer<Body>>;
/** Sends once. Throws PassingError if sending again could help. */
export declare function attempt<Body>(settings: Settings, outgoing: Outgoing, afterUnknown?: boolean): Promise<Answer<Body>>;
export declare function document(text: string): Problem | undefined;
export {};
