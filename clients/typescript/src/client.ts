import { acquire, attach, type Holds } from "./acquire.js";
import type * as Answers from "./answers.js";
import { call, get, post } from "./call.js";
import { handOver } from "./ending.js";
import { erase } from "./erase.js";
import { RefusedError } from "./errors.js";
import type { Outgoing } from "./exchange.js";
import { follow } from "./follow.js";
import { Keeper } from "./keeper.js";
import { Lease } from "./lease.js";
import { type CommitOptions, LeaseSet, type Write } from "./lease-set.js";
import type * as Options from "./options.js";
import * as queues from "./queues.js";
import * as reads from "./reads.js";
import { type ClientOptions, newSecret, resolve, type Settings } from "./settings.js";
import { Task } from "./task.js";
import type * as wire from "./wire.js";
import { type Worked, type WorkOptions, work } from "./worker.js";
import { Change, commit } from "./writing.js";

const READ_OPS = new Set<unknown>(["check", "lease", "state"]);

/** A connection to Fencepost. It holds nothing open but its leases, so there is nothing to close. */
export class Client {
  readonly #settings: Settings;
  readonly #keeper: Keeper;

  constructor(options: ClientOptions = {}) {
    this.#settings = resolve(options);
    this.#keeper = new Keeper(this.#settings);
  }

  get holder(): string {
    return this.#settings.holder;
  }

  /** Acquires a lease, waiting in line for it, and renews it in the background. */
  async lease(name: string, options: Options.LeaseOptions = {}): Promise<Lease> {
    return this.#one(await acquire(this.#settings, "/v1/acquire", { lease: name }, options));
  }

  /** Acquires all of several leases or none, under one token. */
  async leaseAll(
    names: readonly string[],
    options: Options.LeaseAllOptions = {},
  ): Promise<LeaseSet> {
    const holds = await acquire(this.#settings, "/v1/acquire", { leases: names }, options);
    this.#keeper.keep(holds);
    return new LeaseSet(this.#settings, holds, (hold) => new Lease(this.#settings, hold));
  }

  /** Acquires any one free lease of `names`. Throws CompletedError once all are completed. */
  async claim(names: readonly string[], options: Options.ClaimOptions = {}): Promise<Lease> {
    return this.#one(await acquire(this.#settings, "/v1/claim", { leases: names }, options));
  }

  /**
   * Joins a grant acquired elsewhere, by default the one that `fencepost run` exports. The lease is
   * renewed, but leaving its scope does not release it.
   */
  async attach(name?: string, token?: number, secret?: string): Promise<Lease> {
    return this.#one(await attach(this.#settings, name, token, secret));
  }

  /** Throws FencedError unless `token` is the live one. Advisory: it may end a moment later. */
  check(name: string, token: number, options: Options.CheckOptions = {}): Promise<Answers.Check> {
    const { secret, covering } = options;
    return this.#ask(post("/v1/check", { lease: name, token, secret, covering }));
  }

  /** Applies all of `writes` or none, and only while every lease of `holds` is live too. */
  async commit(
    writes: readonly Write[],
    { holds = [] }: CommitOptions = {},
  ): Promise<Answers.Committed> {
    const changes = writes.map((it) => new Change(Lease.holdOf(it.lease), it.values ?? {}, it));
    return commit(this.#settings, changes, Array.from(holds, Lease.holdOf));
  }

  /** Who holds and who waits for the names that overlap `name`, or that start with `prefix`. */
  holders(
    name?: string,
    { prefix, holder, limit }: Omit<wire.Holders, "lease"> = {},
  ): Promise<Answers.Holders> {
    return this.#ask(get("/v1/holders", { lease: name, prefix, holder, limit }));
  }

  /** Who holds or last held a lease, and who waits for it. Undefined if the name is unknown. */
  async getLease(name: string): Promise<Answers.LeaseInfo | undefined> {
    const outgoing = get("/v1/lease", { lease: name });
    return (await reads.found<Answers.LeaseInfo>(this.#settings, outgoing))?.body;
  }

  /** Iterates over leases by name, fetching pages as needed. */
  async *listLeases(
    filter: Pick<wire.Leases, "prefix" | "status" | "holder"> = {},
  ): AsyncGenerator<Answers.LeaseInfo> {
    const asking = (page: reads.Page) => get("/v1/leases", { ...filter, ...page });
    for await (const { body } of reads.pages<Answers.LeasePage>(this.#settings, asking)) {
      yield* body.leases.map((info) => ({ ...info, cursor: body.cursor }));
    }
  }

  /** Reads one key of a lease. `Value` is the caller's word: it is not checked. */
  get<Value = unknown>(name: string, key: string): Promise<Answers.Entry<Value> | undefined> {
    return reads.entry(this.#settings, name, key);
  }

  /** Iterates over a lease's keys in order, fetching pages as needed. */
  entries<Value = unknown>(
    name: string,
    prefix = "",
    options: Options.ListOptions = {},
  ): AsyncGenerator<Answers.Entry<Value>> {
    return reads.entries(this.#settings, name, prefix, options);
  }

  /** As `entries`, with each value's size in place of the value. */
  sizes(
    name: string,
    prefix = "",
    options: Options.ListOptions = {},
  ): AsyncGenerator<Answers.EntrySize> {
    return reads.sizes(this.#settings, name, prefix, options);
  }

  /** Iterates over a key's value and those that writes with `keep` have kept, newest first. */
  versions<Value = unknown>(name: string, key: string): AsyncGenerator<Answers.Entry<Value>> {
    return reads.versions(this.#settings, name, key);
  }

  /** One page of history, oldest first: the events `after` a cursor, or the `last` few. */
  events(options: Options.EventsOptions = {}): Promise<Answers.EventPage> {
    return reads.events(this.#settings, options);
  }

  /** The cursor of this moment. Take it, read, then watch from it to miss nothing. */
  cursor(): Promise<string> {
    return reads.cursor(this.#settings);
  }

  /** Iterates over events without end, each once and in order. "now" is when iteration starts. */
  watch(options: Options.WatchOptions = {}): AsyncGenerator<Answers.LeaseEvent> {
    return reads.watch(this.#settings, options);
  }

  /**
   * Iterates over a key's current value and each later one, with undefined while it has none. It
   * goes on through outages. A value that is replaced before it can be read is passed over.
   */
  follow<Value = unknown>(
    name: string,
    key: string,
    { signal }: { signal?: AbortSignal } = {},
  ): AsyncGenerator<Answers.Entry<Value> | undefined> {
    return follow(this.#settings, { lease: name, key, signal });
  }

  /**
   * Adds any number of tasks. An id that exists as other work is refused with `task_exists`, unless
   * `ifExists` is "keep". After an error, calling again adds nothing twice.
   */
  enqueue(
    queue: string,
    tasks: Iterable<Options.NewTask> | AsyncIterable<Options.NewTask>,
    options: Options.EnqueueOptions = {},
  ): Promise<Answers.Enqueued> {
    return queues.enqueue(this.#settings, queue, tasks, options);
  }

  /**
   * Calls `handler` for each task of a queue, `concurrency` at a time, and stores what it returns
   * as the task's result. An exception fails the attempt.
   */
  work<Payload = unknown>(
    queue: string,
    handler: (task: Task<Payload>) => unknown,
    options: WorkOptions = {},
  ): Promise<Worked> {
    const claim = (via: Settings, limit: number, patient: boolean, signal: AbortSignal) =>
      this.#claim(queue, limit, { ...options, signal }, patient, via);
    return work(this.#settings, claim, handler, options);
  }

  /** Acquires the next task of a queue. Throws HeldError if none is ready within `waitMs`. */
  async claimTask<Payload = unknown>(
    queue: string,
    options: Options.ClaimTaskOptions = {},
  ): Promise<Task<Payload>> {
    const [hold] = await this.#claim(queue, undefined, options);
    return new Task(this.#settings, hold);
  }

  /** As `claimTask`, for as many tasks as are ready, up to `limit`, under one token. */
  async claimTasks<Payload = unknown>(
    queue: string,
    limit: number,
    options: Options.ClaimTaskOptions = {},
  ): Promise<LeaseSet<Task<Payload>>> {
    const holds = await this.#claim(queue, limit, options);
    return new LeaseSet(this.#settings, holds, (hold) => new Task(this.#settings, hold));
  }

  /** Iterates over a queue's tasks, each with its state under `key` as `value`. */
  listTasks<Value = unknown>(
    queue: string,
    { status, key }: { status?: string; key?: string } = {},
  ): AsyncGenerator<Answers.TaskInfo<Value>> {
    return queues.listTasks(this.#settings, { queue, status, key });
  }

  /** Iterates over the completed tasks, each with its result as `value`. */
  results<Value = unknown>(queue: string): AsyncGenerator<Answers.TaskInfo<Value>> {
    return this.listTasks(queue, { status: "completed", key: queues.RESULT });
  }

  /** Reads one task, with its state under `key` as `value`. Undefined if there is no such task. */
  getTask<Value = unknown>(
    queue: string,
    id: string | number,
    { key = queues.RESULT }: { key?: string } = {},
  ): Promise<Answers.TaskInfo<Value> | undefined> {
    return queues.getTask(this.#settings, { queue, id, key });
  }

  /** Iterates over queues by name, with how many tasks have each status. */
  async *listQueues(prefix = ""): AsyncGenerator<Answers.QueueInfo> {
    const pages = reads.pages<Answers.QueuePage>(this.#settings, (page) =>
      get("/v1/queues", { prefix, ...page }),
    );
    for await (const { body } of pages) yield* body.queues;
  }

  /** Waits for a task to finish and gives its result, or throws TaskError with its error. */
  waitResult<Value = unknown>(
    queue: string,
    id: string | number,
    options: Options.WaitOptions = {},
  ): Promise<Value> {
    return queues.waitResult(this.#settings, queue, id, options) as Promise<Value>;
  }

  /** Changes the settings that are given, for all workers. Admin. */
  setQueue(queue: string, settings: Options.QueueSettings): Promise<Answers.QueueInfo> {
    return queues.setQueue(this.#settings, queue, settings);
  }

  /** Gives tasks new attempts, by default all the failed ones, and returns how many. Admin. */
  retryTasks(queue: string, which: Options.TaskSelection = {}): Promise<number> {
    return queues.change(this.#settings, "retry", queue, which);
  }

  /** Cancels tasks, by default all the unfinished ones, and returns how many. Admin. */
  cancelTasks(queue: string, which: Options.TaskSelection = {}): Promise<number> {
    return queues.change(this.#settings, "cancel", queue, which);
  }

  /** Removes finished tasks with their state, by default all, and returns how many. Admin. */
  purgeTasks(queue: string, which: Options.PurgeOptions = {}): Promise<number> {
    return queues.change(this.#settings, "purge", queue, which);
  }

  /** Ends the grant with this token, and keeps the lease for `reserveFor` if given. Admin. */
  async revoke(
    name: string,
    token: number,
    options: Options.HandOverOptions & { reason?: string } = {},
  ): Promise<void> {
    const { reason } = options;
    await this.#ask(post("/v1/revoke", { lease: name, token, reason, ...handOver(options) }));
  }

  /** Calls off the hand-over of a lease to `holder`. False if there was none. Admin. */
  async unreserve(name: string, holder: string): Promise<boolean> {
    const outgoing = post("/v1/unreserve", { lease: name, holder });
    return (await this.#ask<Answers.Unreserved>(outgoing)).unreserved;
  }

  /** Makes a lease that was completed under `token` available again. Admin. */
  async reopen(name: string, token: number): Promise<void> {
    await this.#ask(post("/v1/reopen", { lease: name, token }));
  }

  /** Deletes the values of the names under `prefix` that are neither in use nor tasks. Admin. */
  erase(prefix: string, options: Options.EraseOptions = {}): Promise<Answers.Erased> {
    return erase(this.#settings, prefix, options);
  }

  /** After a restore, revokes every grant. Root key. Not resent: it would end newer grants. */
  async recover({ tokenFloor }: { tokenFloor?: number } = {}): Promise<Answers.Recovered> {
    const outgoing = post("/v1/recover", { token_floor: tokenFloor });
    return (await call<Answers.Recovered>(this.#settings, outgoing, { resend: false })).body;
  }

  /**
   * A page of a backup. `after` is the `next` of the page before. With `copy`, a prefix is only
   * read. Without it, the prefix must be closed, as for a move. Root key.
   */
  backupPage(query: wire.Backup = {}): Promise<Answers.BackupPage> {
    return this.#ask(get("/v1/backup", query));
  }

  /** Closes a directory for good, or discards a closed one's data. Repeat while `more`. Root key. */
  closePrefix(prefix: string, { discard }: { discard?: boolean } = {}): Promise<Answers.Closed> {
    return this.#ask(post("/v1/close", { prefix, discard }));
  }

  /** Starts a restore, or finds where it has got to. Repeat while `more`. Root key. */
  startRestore(
    id: string,
    tokenFloor: number,
    { prefix, replace }: { prefix?: string; replace?: boolean } = {},
  ): Promise<Answers.RestoreProgress> {
    return this.#ask(post("/v1/restore/start", { id, token_floor: tokenFloor, prefix, replace }));
  }

  /** Restores one part, or finishes the restore if `part` is null. Repeat while `more`. Root key. */
  restorePart(
    id: string,
    position: number,
    part: unknown,
    { prefix }: { prefix?: string } = {},
  ): Promise<Answers.RestoreProgress> {
    return this.#ask(post("/v1/restore", { id, position, part, prefix, finish: part === null }));
  }

  /** Makes a key for the leases under `prefixes` (`[""]` is all of them). Admin. */
  createKey(
    name: string,
    role: Answers.Role,
    prefixes: readonly string[],
    { ttlMs }: { ttlMs?: number } = {},
  ): Promise<Answers.NewKey> {
    return this.#ask(post("/v1/keys", { name, role, prefixes, ttl_ms: ttlMs }));
  }

  /** Iterates over the keys within this key's scope. Admin. */
  async *listKeys(): AsyncGenerator<Answers.Key> {
    for await (const { body } of reads.pages<Answers.KeyPage>(this.#settings, (page) =>
      get("/v1/keys", page),
    )) {
      yield* body.keys;
    }
  }

  /** Deletes a key. False if there was none. Admin. */
  async deleteKey(id: string): Promise<boolean> {
    try {
      await this.#ask({ method: "DELETE", path: `/v1/keys/${encodeURIComponent(id)}` });
      return true;
    } catch (error) {
      if (error instanceof RefusedError && error.code === "not_found") return error.mayHaveApplied;
      throw error;
    }
  }

  /** The name, role and scope of this client's key. */
  whoami(): Promise<Answers.Identity> {
    return this.#ask(get("/v1/whoami", {}));
  }

  /** Leases held, waiters and fenced writes. */
  stats(): Promise<Answers.Stats> {
    return this.#ask(get("/v1/stats", {}));
  }

  /** The same figures as `stats`, in Prometheus' text format. */
  async metrics(): Promise<string> {
    return (await call(this.#settings, get("/metrics", {}))).text;
  }

  /** Whether the Worker answers, and its version. Does not touch the database. */
  health(): Promise<Answers.Health> {
    return this.#ask(get("/healthz", {}));
  }

  /**
   * Runs up to 100 operations in one round trip. Refusals are results, not errors. Grants acquired
   * this way are not renewed.
   */
  async batch(ops: readonly Options.BatchOp[]): Promise<Answers.BatchResult[]> {
    const resendable = ops.map((op) =>
      op.op === "acquire" || op.op === "claim" ? { ...op, secret: op.secret ?? newSecret() } : op,
    );
    const outgoing = post("/v1/batch", { ops: resendable });
    const answer = await call<{ results: Answers.BatchResult[] }>(this.#settings, outgoing);
    return answer.body.results.map(({ status, body }, index) => ({
      status,
      body,
      may_have_applied: answer.afterUnknown && status !== 200 && !READ_OPS.has(ops[index]?.op),
    }));
  }

  async #claim(
    queue: string,
    limit: number | undefined,
    options: Options.ClaimTaskOptions,
    patient = false,
    via = this.#settings,
  ): Promise<Holds> {
    const holds = await acquire(
      via,
      "/v1/claim",
      { queue, limit, until_drained: options.untilDrained },
      options,
      patient,
    );
    this.#keeper.keep(holds);
    return holds;
  }

  #one(holds: Holds): Lease {
    this.#keeper.keep(holds);
    return new Lease(this.#settings, holds[0]);
  }

  async #ask<Body>(outgoing: Outgoing): Promise<Body> {
    return (await call<Body>(this.#settings, outgoing)).body;
  }
}
