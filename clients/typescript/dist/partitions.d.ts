/**
 * Workers share numbered partitions evenly, with nothing but leases.
 *
 * Each worker holds a shared grant on the group's `workers`, and a lease for each partition that it
 * owns. All of them work out the same shares from the same reads, so none has to lead. A wrong share
 * costs only time, since a partition's lease still has one holder.
 */
import type { Client } from "./client.js";
import type { Lease } from "./lease.js";
export interface PartitionOptions {
    /** Default: 60,000. */
    ttlMs?: number;
    /** Stops the worker, which returns when its handlers have. So do SIGTERM and Ctrl-C. */
    signal?: AbortSignal;
    /** Told of a failed handler and of an outage, which the worker outlives. Default: `console.error`. */
    onError?: (error: unknown) => void;
}
/**
 * Calls `handler` for each partition that this worker owns. A handler's signal fires when its
 * partition must move or is lost. Returns when stopped, or once every partition is completed.
 */
export declare function sharePartitions(client: Client, group: string, count: number, handler: (number: number, lease: Lease, stop: AbortSignal) => unknown, { ttlMs, signal: given, onError }?: PartitionOptions): Promise<void>;
