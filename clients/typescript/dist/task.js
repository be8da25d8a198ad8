import { RefusedError } from "./errors.js";
import { decode, encode, RawJson } from "./json.js";
import { Lease } from "./lease.js";
/** The lease of a claimed task. Leaving its scope unfinished hands the task back. */
export class Task extends Lease {
    id;
    /** `Payload` is the caller's word: it is not checked. */
    payload;
    /** Which attempt this is, from 1. */
    attempt;
    maxAttempts;
    lastError;
    /** The leases of its `with`, which the service renews and ends along with it. */
    also;
    /** What was stored under this token or a lower one is from before the task was reopened. */
    #reopenedToken;
    /** The steps that are under way or done in this attempt. */
    #steps = new Set();
    constructor(settings, hold) {
        super(settings, hold);
        const task = hold.grant.task;
        this.id = task.id;
        this.payload = task.payload;
        this.attempt = task.attempt;
        this.maxAttempts = task.max_attempts;
        this.lastError = task.last_error;
        this.also = hold.grant.also?.map((grant) => grant.lease) ?? [];
        this.#reopenedToken = task.reopened_token ?? 0;
    }
    /** `payload`, byte for byte. */
    get rawPayload() {
        return Lease.holdOf(this).rawPayload();
    }
    /**
     * Awaits `fn` and stores its result as JSON, or gives what an earlier attempt stored. A step that
     * is cut off before its result is stored runs again.
     */
    async step(name, fn) {
        // A second step of one name would be given the result of the first.
        if (this.#steps.has(name)) {
            throw new RangeError(`This attempt already has a step "${name}". Give each its own name.`);
        }
        this.#steps.add(name);
        try {
            const done = await this.get(`step/${name}`);
            this.ensureLive();
            if (done && done.token > this.#reopenedToken)
                return done.value;
            const result = await fn();
            this.ensureLive();
            const text = encodeResult(name, result);
            await this.write({ [`step/${name}`]: new RawJson(text) });
            return decode(text);
        }
        catch (error) {
            this.#steps.delete(name);
            throw error;
        }
    }
}
function encodeResult(step, result) {
    try {
        return encode(result ?? null);
    }
    catch (cause) {
        throw new RefusedError("bad_value", `The result of the step "${step}" is not JSON.`, { cause });
    }
}
