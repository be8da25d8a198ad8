/** What a lease and a set of leases share in ending their grants. */
import { call } from "./call.js";
import { forEach, inBatches } from "./keeper.js";
import { now } from "./time.js";
export function handOver({ reserveFor, reserveMs, }) {
    return { reserve_for: reserveFor, reserve_ms: reserveMs };
}
/** While `work` runs, a refused renewal is not taken for a loss. */
export async function whileEnding(holds, work) {
    for (const hold of holds)
        hold.endings++;
    try {
        return await work();
    }
    finally {
        for (const hold of holds)
            hold.endings--;
    }
}
/** Leaves the scope: stops renewing and tries briefly to release. Never throws. */
export async function letGo(settings, holds) {
    // Past its deadline here, a grant may still be live there, and in a successor's way.
    const owed = holds.filter(({ owned, over }) => owned && (!over || ["deadline_passed", "max_hold"].includes(over.code)));
    for (const hold of holds) {
        hold.finish(hold.owned ? "released" : "detached");
        hold.owned = false;
    }
    const brief = { ...settings, timeoutMs: Math.min(settings.timeoutMs, 2000), retryForMs: 0 };
    const until = owed.every((hold) => hold.lost) ? 0 : now() + Math.min(settings.retryForMs, 3000);
    await Promise.allSettled(Array.from(inBatches(owed), (group) => call(brief, forEach("release", group), { until })));
}
