/** Getting a grant: waiting in line, and making sure that what arrives is still good. */
import type { Outgoing } from "./exchange.js";
import { Hold } from "./hold.js";
import type { LeaseOptions } from "./options.js";
import { type Settings } from "./settings.js";
import type { Acquire, Claim } from "./wire.js";
export type Holds = [Hold, ...Hold[]];
type Path = "/v1/acquire" | "/v1/claim";
type Asking = Acquire & Claim & {
    secret: string;
};
type Which = Pick<Asking, "lease" | "leases" | "queue" | "limit" | "until_drained">;
/** A `patient` caller has reached the service before, and waits through an outage at once. */
export declare function acquire(settings: Settings, path: Path, which: Which, options: LeaseOptions, patient?: boolean): Promise<Holds>;
export declare function attach(settings: Settings, name?: string, token?: number, secret?: string): Promise<Holds>;
/** One brief try, which gives nothing if it fails. */
export declare function briefly<Body>(settings: Settings, outgoing: Outgoing): Promise<Body | undefined>;
export {};
