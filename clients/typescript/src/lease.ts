import type { Entry, EntrySize, Failed, Grant, Previous, Suspended, Written } from "./answers.js";
import { call, post } from "./call.js";
import { handOver, letGo, whileEnding } from "./ending.js";
import type { FencedError } from "./errors.js";
import type { Outgoing } from "./exchange.js";
import type { Ending, Hold } from "./hold.js";
import type {
  FailOptions,
  HandOverOptions,
  ListOptions,
  SuspendOptions,
  WriteOptions,
} from "./options.js";
import { inTurn, presenting } from "./presenting.js";
import { encodeFollowUp } from "./queues.js";
import { entries, entry, sizes, versions } from "./reads.js";
import type { Settings } from "./settings.js";
import { now } from "./time.js";
import { ERROR_BYTES, type Release } from "./wire.js";
import { Change, write } from "./writing.js";

/** A grant, renewed in the background. Declared with `await using`, it is released with its scope. */
export class Lease implements AsyncDisposable {
  readonly name: string;
  readonly token: number;
  readonly holder: string;
  readonly mode: string;
  readonly previous: Previous | null;
  /** Fires if the lease is lost, with the FencedError as its reason. Not on a release. */
  readonly signal: AbortSignal;
  readonly #settings: Settings;
  readonly #hold: Hold;

  constructor(settings: Settings, hold: Hold) {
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
  static holdOf(lease: Lease): Hold {
    return lease.#hold;
  }

  /** A getter, so that logging the lease does not show it. */
  get secret(): string {
    return this.#hold.grant.secret;
  }

  get live(): boolean {
    return !this.#hold.announce();
  }

  /** Why the lease was lost. Undefined while it is live, and after its holder ended it. */
  get lost(): FencedError | undefined {
    return this.live ? undefined : this.#hold.lost;
  }

  /** How long the lease can be counted on without another renewal. */
  get remainingMs(): number {
    return this.live ? Math.max(0, this.#hold.ends - now()) : 0;
  }

  /** Throws FencedError unless the lease is live. Sends nothing. */
  ensureLive(): void {
    this.#hold.ensureLive();
  }

  /**
   * Sets and deletes keys, all or none, only while the grant is live. Throws FencedError if it is
   * not. On any error, see `mayHaveApplied`.
   */
  async write(values: Record<string, unknown>, options: WriteOptions = {}): Promise<Written> {
    return write(this.#settings, new Change(this.#hold, values, options), options.enqueue);
  }

  /** Reads one key of this lease. `Value` is the caller's word: it is not checked. */
  get<Value = unknown>(key: string): Promise<Entry<Value> | undefined> {
    return this.#inTurn(() => entry(this.#settings, this.name, key));
  }

  /** Iterates over this lease's keys, in order. */
  entries<Value = unknown>(prefix = "", options: ListOptions = {}): AsyncGenerator<Entry<Value>> {
    return entries(this.#settings, this.name, prefix, options);
  }

  /** As `entries`, with each value's size in place of the value. */
  sizes(prefix = "", options: ListOptions = {}): AsyncGenerator<EntrySize> {
    return sizes(this.#settings, this.name, prefix, options);
  }

  /** Iterates over a key's value and its kept ones, newest first. */
  versions<Value = unknown>(key: string): AsyncGenerator<Entry<Value>> {
    return versions(this.#settings, this.name, key);
  }

  /** Renews now, for `ttlMs` this once. Needed only ahead of a long pause. */
  async renew({ ttlMs }: { ttlMs?: number } = {}): Promise<void> {
    const outgoing = post("/v1/renew", { ...this.#hold.credentials, ttl_ms: ttlMs });
    const renew = () => call<Grant>(this.#settings, outgoing);
    const { body, sent } = await this.#inTurn(() => presenting([this.#hold], renew));
    this.#hold.confirm(sent, body.remaining_ms);
    this.ensureLive();
  }

  /** Frees the lease, for `reserveFor` alone if given. Throws FencedError if it was lost. */
  release(options: HandOverOptions = {}): Promise<void> {
    const done: Ending[] = options.reserveFor === undefined ? ["released", "completed"] : [];
    return this.#release("released", handOver(options), done);
  }

  /** Ends the grant and marks the lease finished, so that nobody acquires it again. */
  complete(): Promise<void> {
    return this.#release("completed", { complete: true }, ["completed"]);
  }

  /** Ends this attempt at a task. It is tried again, after `retryMs` if given, unless `final`. */
  async fail(error: string, { retryMs, final }: FailOptions = {}): Promise<Failed> {
    const text = error.slice(0, ERROR_BYTES).replace(/\p{Surrogate}/gu, "?");
    const outgoing = post("/v1/fail", {
      ...this.#hold.credentials,
      error: text,
      retry_ms: retryMs,
      final,
    });
    return this.#inTurn(() => this.#end<Failed>("failed", outgoing));
  }

  /**
   * Ends the grant of a task, and uses no attempt. A handler returns straight after. The task starts
   * again when all of `until` have finished or `delayMs` has passed, whichever is first.
   */
  async suspend({ delayMs, until, enqueue, ...rest }: SuspendOptions = {}): Promise<Suspended> {
    // The service refuses a misspelt option. Dropped here, it would make the task ready at once.
    const children = enqueue && encodeFollowUp(enqueue);
    const outgoing = post("/v1/suspend", {
      ...this.#hold.credentials,
      delay_ms: delayMs,
      until: until?.slice(),
      enqueue: children,
      ...rest,
    });
    return this.#inTurn(() => this.#end<Suspended>("suspended", outgoing));
  }

  /** Stops renewing, and leaves the grant to run out or to whoever attaches to it. */
  detach(): void {
    this.#hold.owned = false;
    this.#hold.finish("detached");
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#inTurn(() => letGo(this.#settings, [this.#hold]));
  }

  #release(how: Ending, fields: Partial<Release>, alreadyDone: Ending[]): Promise<void> {
    return this.#inTurn(async () => {
      const { endedAs, credentials } = this.#hold;
      if (endedAs && alreadyDone.includes(endedAs)) return;
      await this.#end(how, post("/v1/release", { ...credentials, ...fields }));
    });
  }

  #end<Body>(how: Ending, outgoing: Outgoing): Promise<Body> {
    const hold = this.#hold;
    const work = async () => {
      const { body } = await call<Body>(this.#settings, outgoing);
      hold.finish(how);
      return body;
    };
    return presenting([hold], () => whileEnding([hold], work));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    return inTurn([this.#hold], work);
  }
}
