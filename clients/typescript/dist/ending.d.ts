/** What a lease and a set of leases share in ending their grants. */
import type { Hold } from "./hold.js";
import type { HandOverOptions } from "./options.js";
import type { Settings } from "./settings.js";
import type { Release } from "./wire.js";
export declare function handOver({ reserveFor, reserveMs, }: HandOverOptions): Pick<Release, "reserve_for" | "reserve_ms">;
/** While `work` runs, a refused renewal is not taken for a loss. */
export declare function whileEnding<T>(holds: Hold[], work: () => Promise<T>): Promise<T>;
/** Leaves the scope: stops renewing and tries briefly to release. Never throws. */
export declare function letGo(settings: Settings, holds: Hold[]): Promise<void>;
