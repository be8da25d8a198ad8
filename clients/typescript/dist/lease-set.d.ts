import type { Holds } from "./acquire.js";
import type { Committed } from "./answers.js";
import type { Hold } from "./hold.js";
import { Lease } from "./lease.js";
import type { HandOverOptions, SetWriteOptions } from "./options.js";
import type { Settings } from "./settings.js";
/** Leases acquired together. Each can be written, ended and lost on its own. */
export declare class LeaseSet<Member extends Lease = Lease> implements AsyncDisposable, Iterable<Member> {
    #private;
    readonly token: number;
    /** Fires when the first of the leases is lost. */
    readonly signal: AbortSignal;
    constructor(settings: Settings, holds: Holds, member: (hold: Hold) => Member);
    get(name: string): Member;
    [Symbol.iterator](): Iterator<Member>;
    /** Writes under several of the leases, by name, all or none, while the others are live. */
    write(values: Record<string, Record<string, unknown>>, { delete: keys, then, holds }?: SetWriteOptions): Promise<Committed>;
    /** Frees the leases still held, then throws FencedError if any had been lost. */
    release(options?: HandOverOptions): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
