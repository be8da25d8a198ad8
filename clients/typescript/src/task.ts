import type { ClaimedTask } from "./answers.js";
import { RefusedError } from "./errors.js";
import type { Hold } from "./hold.js";
import { decode, encode, RawJson } from "./json.js";
import { Lease } from "./lease.js";
import type { Settings } from "./settings.js";

/** The lease of a claimed task. Leaving its scope unfinished hands the task back. */
export class Task<Payload = unknown> extends Lease {
  readonly id: string;
  /** `Payload` is the caller's word: it is not checked. */
  readonly payload: Payload;
  /** Which attempt this is, from 1. */
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly lastError: string | null;
  /** The leases of its `with`, which the service renews and ends along with it. */
  readonly also: string[];
  /** What was stored under this token or a lower one is from before the task was reopened. */
  readonly #reopenedToken: number;
  /** The steps that are under way or done in this attempt. */
  readonly #steps = new Set<string>();

  constructor(settings: Settings, hold: Hold) {
    super(settings, hold);
    const task = hold.grant.task as ClaimedTask;
    this.id = task.id;
    this.payload = task.payload as Payload;
    this.attempt = task.attempt;
    this.maxAttempts = task.max_attempts;
    this.lastError = task.last_error;
    this.also = hold.grant.also?.map((grant) => grant.lease) ?? [];
    this.#reopenedToken = task.reopened_token ?? 0;
  }

  /** `payload`, byte for byte. */
  get rawPayload(): string {
    return Lease.holdOf(this).rawPayload();
  }

  /**
   * Awaits `fn` and stores its result as JSON, or gives what an earlier attempt stored. A step that
   * is cut off before its result is stored runs again.
   */
  async step<Result>(name: string, fn: () => Result | Promise<Result>): Promise<Result> {
    // A second step of one name would be given the result of the first.
    if (this.#steps.has(name)) {
      throw new RangeError(`This attempt already has a step "${name}". Give each its own name.`);
    }
    this.#steps.add(name);
    try {
      const done = await this.get<Result>(`step/${name}`);
      this.ensureLive();
      if (done && done.token > this.#reopenedToken) return done.value;
      const result = await fn();
      this.ensureLive();
      const text = encodeResult(name, result);
      await this.write({ [`step/${name}`]: new RawJson(text) });
      return decode(text) as Result;
    } catch (error) {
      this.#steps.delete(name);
      throw error;
    }
  }
}

function encodeResult(step: string, result: unknown): string {
  try {
    return encode(result ?? null);
  } catch (cause) {
    throw new RefusedError("bad_value", `The result of the step "${step}" is not JSON.`, { cause });
  }
}
