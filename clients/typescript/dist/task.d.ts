import type { Hold } from "./hold.js";
import { Lease } from "./lease.js";
import type { Settings } from "./settings.js";
/** The lease of a claimed task. Leaving its scope unfinished hands the task back. */
export declare class Task<Payload = unknown> extends Lease {
    #private;
    readonly id: string;
    /** `Payload` is the caller's word: it is not checked. */
    readonly payload: Payload;
    /** Which attempt this is, from 1. */
    readonly attempt: number;
    readonly maxAttempts: number;
    readonly lastError: string | null;
    /** The leases of its `with`, which the service renews and ends along with it. */
    readonly also: string[];
    constructor(settings: Settings, hold: Hold);
    /** `payload`, byte for byte. */
    get rawPayload(): string;
    /**
     * Awaits `fn` and stores its result as JSON, or gives what an earlier attempt stored. A step that
     * is cut off before its result is stored runs again.
     */
    step<Result>(name: string, fn: () => Result | Promise<Result>): Promise<Result>;
}
