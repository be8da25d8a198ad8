import type * as Answers from "./answers.js";
import { Lease } from "./lease.js";
import { LeaseSet } from "./lease-set.js";
import type * as Options from "./options.js";
/** A connection to Fencepost. It holds nothing open but its leases, so there is nothing to close. */
export declare class Client {
    #private;
    constructor(options?: Options.ClientOptions);
    get holder(): string;
    /** Acquires a lease, waiting in line for it, and renews it in the background. */
    lease(name: string, options?: Options.LeaseOptions): Promise<Lease>;
    /** Acquires all of several leases or none, under one token. */
    leaseAll(names: readonly string[], options?: Options.LeaseAllOptions): Promise<LeaseSet>;
    /** Acquires any one free lease of `names`. Throws CompletedError once all are completed. */
    claim(names: readonly string[], options?: Options.ClaimOptions): Promise<Lease>;
    /**
     * Joins a grant acquired elsewhere, by default the one that `fencepost run` exports. The lease is
     * renewed, but leaving its scope does not release it.
     */
    attach(name?: string, token?: number, secret?: string): Promise<Lease>;
    /** Throws FencedError unless `token` is the live one. Advisory: it may end a moment later. */
    check(name: string, token: number): Promise<Answers.Check>;
    /** Who holds or last held a lease, and who waits for it. Undefined if the name is unknown. */
    getLease(name: string): Promise<Answers.LeaseInfo | undefined>;
    /** Iterates over leases by name, fetching pages as needed. */
    listLeases(filter?: {
        prefix?: string;
        status?: string;
        holder?: string;
    }): AsyncGenerator<Answers.LeaseInfo>;
    /** Reads one key of a lease. `Value` is the caller's word: it is not checked. */
    get<Value = unknown>(name: string, key: string): Promise<Answers.Entry<Value> | undefined>;
    /** Iterates over a lease's keys in order, fetching pages as needed. */
    entries<Value = unknown>(name: string, prefix?: string): AsyncGenerator<Answers.Entry<Value>>;
    /** One page of history, oldest first: the events `after` a cursor, or the `last` few. */
    events(options?: Options.EventsOptions): Promise<Answers.EventPage>;
    /** The cursor of this moment. Take it, read, then watch from it to miss nothing. */
    cursor(): Promise<string>;
    /** Iterates over events without end, each once and in order. "now" is when iteration starts. */
    watch(options?: Options.WatchOptions): AsyncGenerator<Answers.LeaseEvent>;
    /**
     * Iterates over a key's current value and each later one, with undefined while it has none. It
     * goes on through outages. A value that is replaced before it can be read is passed over.
     */
    follow<Value = unknown>(name: string, key: string, { signal }?: {
        signal?: AbortSignal;
    }): AsyncGenerator<Answers.Entry<Value> | undefined>;
    /** Ends the grant with this token, and keeps the lease for `reserveFor` if given. Admin. */
    revoke(name: string, token: number, options?: Options.HandOverOptions & {
        reason?: string;
    }): Promise<void>;
    /** Makes a lease that was completed under `token` available again. Admin. */
    reopen(name: string, token: number): Promise<void>;
    /** After a restore, revokes every grant. Root key. Not resent: it would end newer grants. */
    recover({ tokenFloor }?: {
        tokenFloor?: number;
    }): Promise<Answers.Recovered>;
    /** Makes a key for the leases under `prefixes` (`[""]` is all of them). Admin. */
    createKey(name: string, role: Answers.Role, prefixes: readonly string[], { ttlMs }?: {
        ttlMs?: number;
    }): Promise<Answers.NewKey>;
    /** Iterates over the keys within this key's scope. Admin. */
    listKeys(): AsyncGenerator<Answers.Key>;
    /** Deletes a key. False if there was none. Admin. */
    deleteKey(id: string): Promise<boolean>;
    /** The name, role and scope of this client's key. */
    whoami(): Promise<Answers.Identity>;
    /** Leases held, waiters and fenced writes. */
    stats(): Promise<Answers.Stats>;
    /** The same figures as `stats`, in Prometheus' text format. */
    metrics(): Promise<string>;
    /** Whether the Worker answers, and its version. Does not touch the database. */
    health(): Promise<Answers.Health>;
    /**
     * Runs up to 100 operations in one round trip. Refusals are results, not errors. Grants acquired
     * this way are not renewed.
     */
    batch(ops: readonly Options.BatchOp[]): Promise<Answers.BatchResult[]>;
}
