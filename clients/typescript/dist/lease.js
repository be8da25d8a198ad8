import { call, post } from "./call.js";
import { handOver, letGo, whileEnding } from "./ending.js";
import { inTurn, presenting } from "./presenting.js";
import { encodeFollowUp } from "./queues.js";
import { entries, entry, sizes, versions } from "./reads.js";
import { now } from "./time.js";
import { ERROR_BYTES } from "./wire.js";
import { Change, write } from "./writing.js";
/** A grant, renewed in the background. Declared with `await using`, it is released with its scope. */
export class Lease {
    name;
    token;
    holder;
    mode;
    previous;
    /** Fires if the lease is lost, with the FencedError as its reason. Not on a release. */
    signal;
    #settings;
    #hold;
    constructor(settings, hold) {
        this.name = hold.grant.lease;
        this.token = hold.grant.token;
        this.holder = hold.grant.holder;
        this.mode = hold.grant.mode ?? "exclusive";
        this.previous = hold.grant.previous;
        this.signal = hold.signal;
        this.#settings = settings;
        this.#hold = hold;
    }
    /** For this package alone, which exports the class only as a type. */
    static holdOf(lease) {
        return lease.#hold;
    }
    /** A getter, so that logging the lease does not show it. */
    get secret() {
        return this.#hold.grant.secret;
    }
    get live() {
        return !this.#hold.announce();
    }
    /** Why the lease was lost. Undefined while it is live, and after its holder ended it. */
    get lost() {
        return this.live ? undefined : this.#hold.lost;
    }
    /** How long the lease can be counted on without another renewal. */
    get remainingMs() {
        return this.live ? Math.max(0, this.#hold.ends - now()) : 0;
    }
    /** Throws FencedError unless the lease is live. Sends nothing. */
    ensureLive() {
        this.#hold.ensureLive();
    }
    /**
     * Sets and deletes keys, all or none, only while the grant is live. Throws FencedError if it is
     * not. On any error, see `mayHaveApplied`.
     */
    async write(values, options = {}) {
        return write(this.#settings, new Change(this.#hold, values, options), options.enqueue);
    }
    /** Reads one key of this lease. `Value` is the caller's word: it is not checked. */
    get(key) {
        return this.#inTurn(() => entry(this.#settings, this.name, key));
    }
    /** Iterates over this lease's keys, in order. */
    entries(prefix = "", options = {}) {
        return entries(this.#settings, this.name, prefix, options);
    }
    /** As `entries`, with each value's size in place of the value. */
    sizes(prefix = "", options = {}) {
        return sizes(this.#settings, this.name, prefix, options);
    }
    /** Iterates over a key's value and its kept ones, newest first. */
    versions(key) {
        return versions(this.#settings, this.name, key);
    }
    /** Renews now, for `ttlMs` this once. Needed only ahead of a long pause. */
    async renew({ ttlMs } = {}) {
        const outgoing = post("/v1/renew", { ...this.#hold.credentials, ttl_ms: ttlMs });
        const renew = () => call(this.#settings, outgoing);
        const { body, sent } = await this.#inTurn(() => presenting([this.#hold], renew));
        this.#hold.confirm(sent, body.remaining_ms);
        this.ensureLive();
    }
    /** Frees the lease, for `reserveFor` alone if given. Throws FencedError if it was lost. */
    release(options = {}) {
        const done = options.reserveFor === undefined ? ["released", "completed"] : [];
        return this.#release("released", handOver(options), done);
    }
    /** Ends the grant and marks the lease finished, so that nobody acquires it again. */
    complete() {
        return this.#release("completed", { complete: true }, ["completed"]);
    }
    /** Ends this attempt at a task. It is tried again, after `retryMs` if given, unless `final`. */
    async fail(error, { retryMs, final } = {}) {
        const text = error.slice(0, ERROR_BYTES).replace(/\p{Surrogate}/gu, "?");
        const outgoing = post("/v1/fail", {
            ...this.#hold.credentials,
            error: text,
            retry_ms: retryMs,
            final,
        });
        return this.#inTurn(() => this.#end("failed", outgoing));
    }
    /**
     * Ends the grant of a task, and uses no attempt. A handler returns straight after. The task starts
     * again when all of `until` have finished or `delayMs` has passed, whichever is first.
     */
    async suspend({ delayMs, until, enqueue, ...rest } = {}) {
        // The service refuses a misspelt option. Dropped here, it would make the task ready at once.
        const children = enqueue && encodeFollowUp(enqueue);
        const outgoing = post("/v1/suspend", {
            ...this.#hold.credentials,
            delay_ms: delayMs,
            until: until?.slice(),
            enqueue: children,
            ...rest,
        });
        return this.#inTurn(() => this.#end("suspended", outgoing));
    }
    /** Stops renewing, and leaves the grant to run out or to whoever attaches to it. */
    detach() {
        this.#hold.owned = false;
        this.#hold.finish("detached");
    }
    [Symbol.asyncDispose]() {
        return this.#inTurn(() => letGo(this.#settings, [this.#hold]));
    }
    #release(how, fields, alreadyDone) {
        return this.#inTurn(async () => {
            const { endedAs, credentials } = this.#hold;
            if (endedAs && alreadyDone.includes(endedAs))
                return;
            await this.#end(how, post("/v1/release", { ...credentials, ...fields }));
        });
    }
    #end(how, outgoing) {
        const hold = this.#hold;
        const work = async () => {
            const { body } = await call(this.#settings, outgoing);
            hold.finish(how);
            return body;
        };
        return presenting([hold], () => whileEnding([hold], work));
    }
    #inTurn(work) {
        return inTurn([this.#hold], work);
    }
}
