import type { Holds } from "./acquire.js";
import type { Committed } from "./answers.js";
import type { Hold } from "./hold.js";
import { Lease } from "./lease.js";
import type { ChangeOptions, HandOverOptions } from "./options.js";
import type { Settings } from "./settings.js";
/** One lease's part in a commit. */
export interface Write extends ChangeOptions {
    lease: Lease;
    values?: Record<string, unknown>;
}
export interface CommitOptions {
    /** Leases that must be live too, such as those on what was read. */
    holds?: Iterable<Lease>;
}
export interface SetWriteOptions extends CommitOptions, Pick<ChangeOptions, "keep" | "then"> {
    /** The keys to delete, by the name of their lease. */
    delete?: Record<string, readonly string[]>;
}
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
    write(values: Record<string, Record<string, unknown>>, { delete: keys, keep, then, holds }?: SetWriteOptions): Promise<Committed>;
    /** Frees the leases still held, then throws FencedError if any had been lost. */
    release(options?: HandOverOptions): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
