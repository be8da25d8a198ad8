import type { Entry, EntrySize, Failed, Previous, Suspended, Written } from "./answers.js";
import type { FencedError } from "./errors.js";
import type { Hold } from "./hold.js";
import type { FailOptions, HandOverOptions, ListOptions, SuspendOptions, WriteOptions } from "./options.js";
import type { Settings } from "./settings.js";
/** A grant, renewed in the background. Declared with `await using`, it is released with its scope. */
export declare class Lease implements AsyncDisposable {
    #private;
    readonly name: string;
    readonly token: number;
    readonly holder: string;
    readonly mode: string;
    readonly previous: Previous | null;
    /** Fires if the lease is lost, with the FencedError as its reason. Not on a release. */
    readonly signal: AbortSignal;
    constructor(settings: Settings, hold: Hold);
    /** For this package alone, which exports the class only as a type. */
    static holdOf(lease: Lease): Hold;
    /** A getter, so that logging the lease does not show it. */
    get secret(): string;
    get live(): boolean;
    /** Why the lease was lost. Undefined while it is live, and after its holder ended it. */
    get lost(): FencedError | undefined;
    /** How long the lease can be counted on without another renewal. */
    get remainingMs(): number;
    /** Throws FencedError unless the lease is live. Sends nothing. */
    ensureLive(): void;
    /**
     * Sets and deletes keys, all or none, only while the grant is live. Throws FencedError if it is
     * not. On any error, see `mayHaveApplied`.
     */
    write(values: Record<string, unknown>, options?: WriteOptions): Promise<Written>;
    /** Reads one key of this lease. `Value` is the caller's word: it is not checked. */
    get<Value = unknown>(key: string): Promise<Entry<Value> | undefined>;
    /** Iterates over this lease's keys, in order. */
    entries<Value = unknown>(prefix?: string, options?: ListOptions): AsyncGenerator<Entry<Value>>;
    /** As `entries`, with each value's size in place of the value. */
    sizes(prefix?: string, options?: ListOptions): AsyncGenerator<EntrySize>;
    /** Iterates over a key's value and its kept ones, newest first. */
    versions<Value = unknown>(key: string): AsyncGenerator<Entry<Value>>;
    /** Renews now, for `ttlMs` this once. Needed only ahead of a long pause. */
    renew({ ttlMs }?: {
        ttlMs?: number;
    }): Promise<void>;
    /** Frees the lease, for `reserveFor` alone if given. Throws FencedError if it was lost. */
    release(options?: HandOverOptions): Promise<void>;
    /** Ends the grant and marks the lease finished, so that nobody acquires it again. */
    complete(): Promise<void>;
    /** Ends this attempt at a task. It is tried again, after `retryMs` if given, unless `final`. */
    fail(error: string, { retryMs, final }?: FailOptions): Promise<Failed>;
    /**
     * Ends the grant of a task, and uses no attempt. A handler returns straight after. The task starts
     * again when all of `until` have finished or `delayMs` has passed, whichever is first.
     */
    suspend({ delayMs, until, enqueue, ...rest }?: SuspendOptions): Promise<Suspended>;
    /** Stops renewing, and leaves the grant to run out or to whoever attaches to it. */
    detach(): void;
    [Symbol.asyncDispose](): Promise<void>;
}
