/** What this process knows of one grant: its deadline, its next `seq`, and how it ended. */
import type { Grant } from "./answers.js";
import { FencedError } from "./errors.js";
export type Ending = "released" | "completed" | "failed" | "suspended" | "detached";
/** The service measured `remainingMs` after `sent`. The margin is for drift and late timers. */
export declare function deadlineOf(sent: number, remainingMs: number): number;
/** What renews a grant while the event loop is blocked. */
export interface StandIn {
    /** Tells it of the grant's deadline and limit, and that the loop is running. */
    brief(atOnce?: boolean): void;
    /** Moves the deadline on by the renewals that it has made. */
    collect(): void;
    dismiss(): void;
}
/**
 * Once over, it stays over. It is plain data, so that in a Worker one request may renew the grants
 * of another. Only `announce` and `turn` touch what belongs to the holder's own request.
 */
export declare class Hold {
    #private;
    readonly grant: Grant;
    /** Whether leaving the scope releases the grant. */
    owned: boolean;
    deadline: number;
    /** When `maxHoldMs` passes. */
    limit: number;
    nextSeq: number;
    /** Settles when the calls made so far under the grant are over. */
    turn: Promise<unknown> | undefined;
    /** A task's payload, byte for byte. Few handlers want it, so it is found only when asked for. */
    rawPayload: () => string;
    renewNotBefore: number;
    renewalFailure: string;
    /** How many calls are in flight that would end the grant. */
    endings: number;
    /** Set if the holder itself ended the grant. */
    endedAs: Ending | undefined;
    timer: ReturnType<typeof setTimeout> | undefined;
    standIn: StandIn | undefined;
    constructor(grant: Grant, sent: number);
    get signal(): AbortSignal;
    get credentials(): {
        lease: string;
        token: number;
        secret: string;
    };
    /** When the grant is lost, unless a renewal is answered first. */
    get ends(): number;
    /** Why the grant can no longer be used. Reads the clock, so it never lags a timer. */
    get over(): FencedError | undefined;
    get lost(): FencedError | undefined;
    /** Sets `limit` to this long from now. */
    limitTo(ms: number): void;
    confirm(sent: number, remainingMs: number): void;
    lose({ code, detail, status, problem }: FencedError): void;
    finish(how: Ending): void;
    /** If the grant is over, stops its timer, fires the signal on a loss, and returns why. */
    announce(): FencedError | undefined;
    ensureLive(): void;
}
