/** Getting a grant: waiting in line, and making sure that what arrives is still good. */
import { Hold } from "./hold.js";
import type { LeaseOptions } from "./options.js";
import { type Settings } from "./settings.js";
export type Holds = [Hold, ...Hold[]];
type Which = {
    lease: string;
} | {
    leases: readonly string[];
};
export declare function acquire(settings: Settings, path: "/v1/acquire" | "/v1/claim", which: Which, options: LeaseOptions): Promise<Holds>;
export declare function attach(settings: Settings, name?: string, token?: number, secret?: string): Promise<Holds>;
export {};
