/** What this process knows of one grant: its deadline, its next `seq`, and how it ended. */
import { FencedError } from "./errors.js";
import { now } from "./time.js";
/** The service measured `remainingMs` after `sent`. The margin is for drift and late timers. */
export function deadlineOf(sent, remainingMs) {
    return sent + remainingMs * 0.99 - 25;
}
/**
 * Once over, it stays over. It is plain data, so that in a Worker one request may renew the grants
 * of another. Only `announce` and `turn` touch what belongs to the holder's own request.
 */
export class Hold {
    grant;
    /** Whether leaving the scope releases the grant. */
    owned = true;
    deadline;
    /** When `maxHoldMs` passes. */
    limit = Infinity;
    nextSeq = 1;
    /** Settles when the calls made so far under the grant are over. */
    turn;
    /** A task's payload, byte for byte. Few handlers want it, so it is found only when asked for. */
    rawPayload = () => "null";
    renewNotBefore = 0;
    renewalFailure = "";
    /** How many calls are in flight that would end the grant. */
    endings = 0;
    /** Set if the holder itself ended the grant. */
    endedAs;
    timer;
    standIn;
    #loss = new AbortController();
    #over;
    constructor(grant, sent) {
        this.grant = grant;
        this.deadline = deadlineOf(sent, grant.remaining_ms);
    }
    get signal() {
        return this.#loss.signal;
    }
    get credentials() {
        const { lease, token, secret } = this.grant;
        return { lease, token, secret };
    }
    /** When the grant is lost, unless a renewal is answered first. */
    get ends() {
        return Math.min(this.deadline, this.limit);
    }
    /** Why the grant can no longer be used. Reads the clock, so it never lags a timer. */
    get over() {
        if (!this.#over && now() >= this.ends)
            this.standIn?.collect();
        if (!this.#over && now() >= this.ends)
            this.lose(this.#outOfTime());
        return this.#over;
    }
    #outOfTime() {
        const { lease } = this.grant;
        if (this.limit < this.deadline) {
            return new FencedError("max_hold", `"${lease}" has been held for all of \`maxHoldMs\`.`);
        }
        const detail = `No renewal of "${lease}" was confirmed by its deadline.`;
        return new FencedError("deadline_passed", detail + this.renewalFailure);
    }
    get lost() {
        return this.endedAs ? undefined : this.over;
    }
    /** Sets `limit` to this long from now. */
    limitTo(ms) {
        if (ms === Infinity && this.limit === Infinity)
            return;
        this.limit = now() + ms;
        this.standIn?.brief(true);
    }
    confirm(sent, remainingMs) {
        if (this.over)
            return;
        this.deadline = Math.max(this.deadline, deadlineOf(sent, remainingMs));
        this.renewalFailure = "";
    }
    lose({ code, detail, status, problem }) {
        this.#over ??= new FencedError(code, detail, { status, problem });
    }
    finish(how) {
        if (!this.#over) {
            this.endedAs = how;
            this.#over = new FencedError(`lease_${how}`, `You have ${how} "${this.grant.lease}".`);
        }
        this.announce();
    }
    /** If the grant is over, stops its timer, fires the signal on a loss, and returns why. */
    announce() {
        if (!this.over)
            return undefined;
        clearTimeout(this.timer);
        this.timer = undefined;
        this.standIn?.dismiss();
        if (this.lost)
            this.#loss.abort(this.lost);
        return this.over;
    }
    ensureLive() {
        const over = this.announce();
        if (over)
            throw over;
    }
}
