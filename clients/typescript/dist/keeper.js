/**
 * Background renewal. Each grant has a timer of its own, which never waits on the network. The
 * first to find its grant due takes the nearly due ones along. There is no timer shared by all,
 * because in a Worker a timer dies with the request that set it.
 */
import { attempt, PassingError, post } from "./call.js";
import { FencedError, refusal } from "./errors.js";
import { standInFor } from "./stand-in.js";
import { now } from "./time.js";
import { OPS_PER_BATCH } from "./wire.js";
// Shares of the TTL that are left when a lease must be renewed, and when it may go along.
const DUE = 2 / 3;
const NEARLY_DUE = 5 / 6;
/** The share of the time to the deadline by which Retry-After can put off a renewal. */
const LONGEST_PAUSE = 2 / 5;
export class Keeper {
    #settings;
    /** Grants whose timer has run since their last renewal: an abandoned one soon drops out. */
    #watched = new Set();
    constructor(settings) {
        this.#settings = settings;
    }
    keep(holds) {
        for (const hold of this.#watched)
            if (hold.over)
                this.#watched.delete(hold);
        for (const hold of holds)
            this.#watched.add(hold);
        for (const hold of holds) {
            hold.standIn = standInFor(this.#settings, hold);
            this.#look(hold);
        }
    }
    #look(hold) {
        hold.standIn?.collect();
        if (hold.announce())
            return;
        hold.standIn?.brief();
        this.#watched.add(hold);
        if (renewalTime(hold, DUE) <= now())
            this.#start(hold);
        const soonest = Math.min(hold.ends, renewalTime(hold, DUE)) - now();
        // The look is frequent so that a refusal received by another grant's renewal is soon told.
        const pause = Math.max(1, Math.min(soonest, hold.grant.ttl_ms / 10, 250));
        hold.timer = setTimeout(() => this.#look(hold), pause);
    }
    /** A slow attempt is left running, and another starts beside it if it stays unanswered. */
    #start(due) {
        const started = now();
        const jitter = 0.75 + Math.random() / 4;
        const holds = [...this.#watched].filter((hold) => !hold.over && renewalTime(hold, NEARLY_DUE) <= started);
        for (const hold of holds) {
            hold.renewNotBefore = started + Math.min(hold.grant.ttl_ms / 6, 2000) * jitter;
            this.#watched.delete(hold);
        }
        for (const group of inBatches(holds))
            void this.#renew(group).then(() => due.announce());
    }
    async #renew(holds) {
        try {
            const { body, sent } = await attempt(this.#settings, forEach("renew", holds));
            const results = body.results ?? [{ status: 200, body }];
            for (const [index, hold] of holds.entries()) {
                const result = results[index];
                if (result?.status === 200)
                    hold.confirm(sent, result.body.remaining_ms);
                else if (result)
                    failed(hold, refusal(result.status, result.body));
            }
        }
        catch (error) {
            for (const hold of holds)
                failed(hold, error);
        }
    }
}
export function* inBatches(holds) {
    for (let start = 0; start < holds.length; start += OPS_PER_BATCH) {
        yield holds.slice(start, start + OPS_PER_BATCH);
    }
}
/** One request that does `op` to each grant on its own, so one refusal spares the rest. */
export function forEach(op, holds) {
    if (holds.length === 1 && holds[0])
        return post(`/v1/${op}`, holds[0].credentials);
    return post("/v1/batch", { ops: holds.map((hold) => ({ op, ...hold.credentials })) });
}
function renewalTime(hold, shareLeft) {
    return Math.max(hold.deadline - hold.grant.ttl_ms * shareLeft, hold.renewNotBefore);
}
function failed(hold, error) {
    hold.renewalFailure = ` The last one failed with ${error.code}: ${error.detail}`;
    // While the holder is ending the grant, the refusal may be of its own making.
    if (error instanceof FencedError && hold.endings === 0)
        hold.lose(error);
    if (error instanceof PassingError) {
        const pause = Math.min(error.retryAfterMs, (hold.deadline - now()) * LONGEST_PAUSE);
        hold.renewNotBefore = Math.max(hold.renewNotBefore, now() + pause);
    }
}
