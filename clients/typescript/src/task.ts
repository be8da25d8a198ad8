import type { ClaimedTask } from "./answers.js";
import type { Hold } from "./hold.js";
import { Lease } from "./lease.js";
import type { Settings } from "./settings.js";

/** The lease of a claimed task. Leaving its scope unfinished hands the task back. */
export class Task<Payload = unknown> extends Lease {
  readonly id: string;
  /** `Payload` is the caller's word: it is not checked. */
  readonly payload: Payload;
  /** `payload`, byte for byte. */
  readonly rawPayload: string;
  /** Which attempt this is, from 1. */
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly lastError: string | null;
  /** The leases of its `with`, which the service renews and ends along with it. */
  readonly also: string[];

  constructor(settings: Settings, hold: Hold) {
    super(settings, hold);
    const task = hold.grant.task as ClaimedTask;
    this.id = task.id;
    this.payload = task.payload as Payload;
    this.rawPayload = hold.rawPayload;
    this.attempt = task.attempt;
    this.maxAttempts = task.max_attempts;
    this.lastError = task.last_error;
    this.also = hold.grant.also?.map((grant) => grant.lease) ?? [];
  }
}
