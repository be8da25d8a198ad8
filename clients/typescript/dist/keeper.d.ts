/**
 * Background renewal. Each grant has a timer of its own, which never waits on the network. The
 * first to find its grant due takes the nearly due ones along. There is no timer shared by all,
 * because in a Worker a timer dies with the request that set it.
 */
import type { Outgoing } from "./exchange.js";
import type { Hold } from "./hold.js";
import type { Settings } from "./settings.js";
export declare class Keeper {
    #private;
    constructor(settings: Settings);
    keep(holds: Hold[]): void;
}
export declare function inBatches(holds: Hold[]): Generator<Hold[]>;
/** One request that does `op` to each grant on its own, so one refusal spares the rest. */
export declare function forEach(op: "renew" | "release", holds: Hold[]): Outgoing;
