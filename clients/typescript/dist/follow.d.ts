/** Following one key: read it, wait for an event that names it, and read it again. */
import type { Entry } from "./answers.js";
import type { Settings } from "./settings.js";
interface Followed {
    lease: string;
    key: string;
    signal: AbortSignal | undefined;
}
export declare function follow<Value>(settings: Settings, followed: Followed): AsyncGenerator<Entry<Value> | undefined>;
export {};
