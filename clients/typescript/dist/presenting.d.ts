/** What every call that presents a grant has in common. */
import type { Hold } from "./hold.js";
/** One call at a time under each grant, so that writes reach the service in the order of `seq`. */
export declare function inTurn<T>(holds: Hold[], work: () => Promise<T>): Promise<T>;
/** Sends nothing if one of the grants is over, and records each loss. */
export declare function presenting<T>(holds: Hold[], work: () => Promise<T>): Promise<T>;
