import { call, post } from "./call.js";
import { handOver, letGo, whileEnding } from "./ending.js";
import { FencedError, RefusedError, UnavailableError } from "./errors.js";
import { encode, RawJson } from "./json.js";
import { entries, entry } from "./reads.js";
import { now } from "./time.js";
const ENDINGS = { renew: undefined, release: "released", complete: "completed" };
const RENUMBERINGS = 20;
/** A grant, renewed in the background. Declared with `await using`, it is released with its scope. */
export class Lease {
    name;
    token;
    holder;
    previous;
    /** Fires if the lease is lost, with the FencedError as its reason. Not on a release. */
    signal;
    #settings;
    #hold;
    #turn = Promise.resolve();
    constructor(settings, hold) {
        this.name = hold.grant.lease;
        this.token = hold.grant.token;
        this.holder = hold.grant.holder;
        this.previous = hold.grant.previous;
        this.signal = hold.signal;
        this.#settings = settings;
        this.#hold = hold;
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
        const hold = this.#hold;
        const fields = { set: snapshot(values), delete: options.delete?.slice(), then: options.then };
        const ending = options.then && ENDINGS[options.then];
        const work = async () => {
            const { body, sent } = await this.#numbered(fields);
            hold.nextSeq = Math.max(hold.nextSeq, body.next_seq);
            if (ending)
                hold.finish(ending);
            else if (body.live)
                hold.confirm(sent, body.remaining_ms);
            else {
                const detail = `The write applied, but the grant of "${this.name}" has ended since.`;
                hold.lose(new FencedError("lease_ended", detail));
            }
            return body;
        };
        return this.#inTurn(() => this.#presenting(() => whileEnding(ending ? [hold] : [], work)));
    }
    /** Reads one key of this lease. `Value` is the caller's word: it is not checked. */
    get(key) {
        return this.#inTurn(() => entry(this.#settings, this.name, key));
    }
    /** Iterates over this lease's keys, in order. */
    entries(prefix = "") {
        return entries(this.#settings, this.name, prefix);
    }
    /** Renews now, for `ttlMs` this once. Needed only ahead of a long pause. */
    async renew({ ttlMs } = {}) {
        const renew = () => this.#send("/v1/renew", { ttl_ms: ttlMs });
        const { body, sent } = await this.#inTurn(() => this.#presenting(renew));
        this.#hold.confirm(sent, body.remaining_ms);
        this.ensureLive();
    }
    /** Frees the lease, for `reserveFor` alone if given. Throws FencedError if it was lost. */
    release(options = {}) {
        const done = options.reserveFor === undefined ? ["released", "completed"] : [];
        return this.#end("released", handOver(options), done);
    }
    /** Ends the grant and marks the lease finished, so that nobody acquires it again. */
    complete() {
        return this.#end("completed", { complete: true }, ["completed"]);
    }
    /** Stops renewing, and leaves the grant to run out or to whoever attaches to it. */
    detach() {
        this.#hold.owned = false;
        this.#hold.finish("detached");
    }
    [Symbol.asyncDispose]() {
        return this.#inTurn(() => letGo(this.#settings, [this.#hold]));
    }
    #end(how, fields, alreadyDone) {
        const hold = this.#hold;
        const work = async () => {
            await this.#send("/v1/release", fields);
            hold.finish(how);
        };
        return this.#inTurn(async () => {
            if (hold.endedAs && alreadyDone.includes(hold.endedAs))
                return;
            await this.#presenting(() => whileEnding([hold], work));
        });
    }
    /** Only a write that certainly never applied may take another number. */
    async #numbered(fields) {
        const hold = this.#hold;
        for (let renumberings = 0;; renumberings++) {
            try {
                return await this.#send("/v1/write", { seq: hold.nextSeq++, ...fields });
            }
            catch (error) {
                if (!(error instanceof RefusedError && error.code === "seq_used"))
                    throw error;
                hold.nextSeq = Math.max(hold.nextSeq, Number(error.problem.next_seq));
                if (error.mayHaveApplied || renumberings === RENUMBERINGS)
                    throw error;
            }
        }
    }
    #send(path, fields) {
        return call(this.#settings, post(path, { ...this.#hold.credentials, ...fields }));
    }
    /** Around a call that presents the grant: sends nothing if it is over, and records a loss. */
    async #presenting(work) {
        this.ensureLive();
        try {
            return await work();
        }
        catch (cause) {
            if (cause instanceof FencedError)
                this.#hold.lose(cause);
            const { lost } = this;
            if (!(lost && cause instanceof UnavailableError))
                throw cause;
            throw new FencedError(lost.code, lost.detail, {
                cause,
                mayHaveApplied: cause.mayHaveApplied,
            });
        }
        finally {
            this.#hold.announce();
        }
    }
    /** One call at a time, so that writes reach the service in the order of their numbers. */
    #inTurn(work) {
        const result = this.#turn.then(work);
        this.#turn = result.catch(() => { });
        return result;
    }
}
/** The values as they are now: the caller may change them while the write waits for its turn. */
function snapshot(values) {
    const missing = Object.keys(values).find((key) => values[key] === undefined);
    if (missing !== undefined) {
        throw new TypeError(`The value of "${missing}" is undefined. Write null, or delete the key.`);
    }
    const text = encode(values);
    return text === "{}" ? undefined : new RawJson(text);
}
