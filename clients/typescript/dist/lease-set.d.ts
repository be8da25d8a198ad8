import type { Holds } from "./acquire.js";
import { Lease } from "./lease.js";
import type { HandOverOptions } from "./options.js";
import type { Settings } from "./settings.js";
/** Leases acquired together. Each can be written, ended and lost on its own. */
export declare class LeaseSet implements AsyncDisposable, Iterable<Lease> {
    #private;
    readonly token: number;
    /** Fires when the first of the leases is lost. */
    readonly signal: AbortSignal;
    constructor(settings: Settings, holds: Holds);
    get(name: string): Lease;
    [Symbol.iterator](): Iterator<Lease>;
    /** Frees the leases still held, then throws FencedError if any had been lost. */
    release(options?: HandOverOptions): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
