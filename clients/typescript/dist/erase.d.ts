/** Erasing the values under a prefix, in as many steps as that takes. */
import type { Erased } from "./answers.js";
import type { EraseOptions } from "./options.js";
import type { Settings } from "./settings.js";
export declare function erase(settings: Settings, prefix: string, options: EraseOptions): Promise<Erased>;
