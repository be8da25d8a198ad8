/** One call to the service: the identical request, resent until its outcome is known. */
import { UnavailableError } from "./errors.js";
import type { Settings } from "./settings.js";
export interface Outgoing {
    method: "GET" | "POST" | "DELETE";
    path: string;
    query?: string;
    body?: string;
    /** How long the service may park the request. */
    waitMs?: number;
    signal?: AbortSignal;
}
export interface Answer<Body> {
    body: Body;
    text: string;
    /** When the attempt that got this answer was sent. */
    sent: number;
    afterUnknown: boolean;
}
export type Query = Record<string, string | number | undefined>;
/** One attempt failed in a way that another may not. */
export declare class PassingError extends UnavailableError {
    retryAfterMs: number;
}
export declare function get(path: string, query?: Query): Outgoing;
export declare function post(path: string, fields: object): Outgoing;
/** Resends for `retryForMs` after the first failure, or up to the instant `until` if later. */
export declare function call<Body>(settings: Settings, outgoing: Outgoing, { until, resend }?: {
    resend?: boolean | undefined;
    until?: number | undefined;
}): Promise<Answer<Body>>;
/** Sends once. Throws PassingError if sending again could help. */
export declare function attempt<Body>(settings: Settings, outgoing: Outgoing, afterUnknown?: boolean): Promise<Answer<Body>>;
