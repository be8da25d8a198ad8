/**
 * Renewal while the event loop is blocked, on Node. The loop keeps telling a second thread, "Unless
 * you hear from me, send this." That thread decides nothing: its answers are read here, and always
 * before a grant is given up as lost.
 */
import { type Hold, type StandIn } from "./hold.js";
import type { Settings } from "./settings.js";
export declare function standInFor(settings: Settings, hold: Hold): StandIn | undefined;
