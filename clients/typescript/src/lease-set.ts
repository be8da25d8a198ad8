import type { Holds } from "./acquire.js";
import type { Committed } from "./answers.js";
import { call, post } from "./call.js";
import { handOver, letGo, whileEnding } from "./ending.js";
import { FencedError } from "./errors.js";
import type { Hold } from "./hold.js";
import { Lease } from "./lease.js";
import type { ChangeOptions, HandOverOptions } from "./options.js";
import type { Settings } from "./settings.js";
import { Change, commit } from "./writing.js";

/** One lease's part in a commit. */
export interface Write extends ChangeOptions {
  lease: Lease;
  values?: Record<string, unknown>;
}

export interface CommitOptions {
  /** Leases that must be live too, such as those on what was read. */
  holds?: Iterable<Lease>;
}

export interface SetWriteOptions extends CommitOptions, Pick<ChangeOptions, "keep" | "then"> {
  /** The keys to delete, by the name of their lease. */
  delete?: Record<string, readonly string[]>;
}

/** Leases acquired together. Each can be written, ended and lost on its own. */
export class LeaseSet<Member extends Lease = Lease> implements AsyncDisposable, Iterable<Member> {
  readonly token: number;
  /** Fires when the first of the leases is lost. */
  readonly signal: AbortSignal;
  readonly #settings: Settings;
  readonly #holds: Holds;
  readonly #leases: Map<string, Member>;

  constructor(settings: Settings, holds: Holds, member: (hold: Hold) => Member) {
    this.token = holds[0].grant.token;
    this.signal = AbortSignal.any(holds.map((hold) => hold.signal));
    this.#settings = settings;
    this.#holds = holds;
    this.#leases = new Map(holds.map((hold) => [hold.grant.lease, member(hold)]));
  }

  get(name: string): Member {
    const lease = this.#leases.get(name.normalize("NFC"));
    if (!lease) throw new RangeError(`"${name}" is not in this set of leases`);
    return lease;
  }

  [Symbol.iterator](): Iterator<Member> {
    return this.#leases.values();
  }

  /** Writes under several of the leases, by name, all or none, while the others are live. */
  async write(
    values: Record<string, Record<string, unknown>>,
    { delete: keys = {}, keep, then, holds = [] }: SetWriteOptions = {},
  ): Promise<Committed> {
    const [sets, deletes] = [new Map(Object.entries(values)), new Map(Object.entries(keys))];
    const changes = Array.from(new Set([...sets.keys(), ...deletes.keys()]), (name) => {
      const hold = Lease.holdOf(this.get(name));
      return new Change(hold, sets.get(name) ?? {}, { delete: deletes.get(name), keep, then });
    });
    const members = this.#holds.filter((hold) => !hold.endedAs);
    return commit(this.#settings, changes, [...members, ...Array.from(holds, Lease.holdOf)]);
  }

  /** Frees the leases still held, then throws FencedError if any had been lost. */
  async release(options: HandOverOptions = {}): Promise<void> {
    const live = this.#holds.filter((hold) => !hold.over);
    const { token, secret } = this.#holds[0].grant;
    const leases = live.map((hold) => hold.grant.lease);
    const outgoing = post("/v1/release", { leases, token, secret, ...handOver(options) });
    await whileEnding(live, async () => {
      if (live.length === 0) return;
      type Body = { results: { released: boolean; code: string }[] };
      const { results } = (await call<Body>(this.#settings, outgoing)).body;
      for (const [index, { released, code }] of results.entries()) {
        if (released) live[index]?.finish("released");
        else live[index]?.lose(new FencedError(code, `"${leases[index]}" had been lost.`));
      }
    });
    const lost = Array.from(this, (lease) => lease.lost).find(Boolean);
    if (lost) throw lost;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return letGo(this.#settings, this.#holds);
  }
}
