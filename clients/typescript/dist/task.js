import { Lease } from "./lease.js";
/** The lease of a claimed task. Leaving its scope unfinished hands the task back. */
export class Task extends Lease {
    id;
    /** `Payload` is the caller's word: it is not checked. */
    payload;
    /** `payload`, byte for byte. */
    rawPayload;
    /** Which attempt this is, from 1. */
    attempt;
    maxAttempts;
    lastError;
    /** The leases of its `with`, which the service renews and ends along with it. */
    also;
    constructor(settings, hold) {
        super(settings, hold);
        const task = hold.grant.task;
        this.id = task.id;
        this.payload = task.payload;
        this.rawPayload = hold.rawPayload;
        this.attempt = task.attempt;
        this.maxAttempts = task.max_attempts;
        this.lastError = task.last_error;
        this.also = hold.grant.also?.map((grant) => grant.lease) ?? [];
    }
}
