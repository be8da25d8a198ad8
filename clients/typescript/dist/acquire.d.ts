/** Getting a grant: waiting in line, and making sure that what arrives is still good. */
import { Hold } from "./hold.js";
import type { LeaseOptions } from "./options.js";
import { type Settings } from "./settings.js";
export type Holds = [Hold, ...Hold[]];
type FromQueue = {
    queue: string;
    limit?: number;
    until_drained?: boolean;
};
type Which = {
    lease: string;
} | {
    leases: readonly string[];
} | FromQueue;
/** A `patient` caller has reached the service before, and waits through an outage at once. */
export declare function acquire(settings: Settings, path: "/v1/acquire" | "/v1/claim", which: Which, options: LeaseOptions, patient?: boolean): Promise<Holds>;
export declare function attach(settings: Settings, name?: string, token?: number, secret?: string): Promise<Holds>;
/** One brief try, which gives nothing if it fails. */
export declare function briefly<Body>(settings: Settings, path: string, fields: object): Promise<Body | undefined>;
export {};
