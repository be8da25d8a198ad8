/** Fenced writes, under one lease or across several. */
import type { Committed, Written } from "./answers.js";
import type { Hold } from "./hold.js";
import type { ChangeOptions, WriteOptions } from "./options.js";
import type { Settings } from "./settings.js";
import type { Write } from "./wire.js";
/** One lease's write as it was asked for: the caller may change its values while it waits. */
export declare class Change {
    readonly hold: Hold;
    readonly fields: Pick<Write, "set" | "delete" | "keep" | "then">;
    readonly ending: "released" | "completed" | undefined;
    constructor(hold: Hold, values: Record<string, unknown>, options: ChangeOptions);
    applied(written: Written, sent: number): void;
}
export declare function write(settings: Settings, change: Change, followUp: WriteOptions["enqueue"]): Promise<Written>;
export declare function commit(settings: Settings, changes: Change[], held: Hold[]): Promise<Committed>;
