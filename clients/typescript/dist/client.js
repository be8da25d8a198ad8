import { acquire, attach } from "./acquire.js";
import { call, get, post } from "./call.js";
import { handOver } from "./ending.js";
import { erase } from "./erase.js";
import { RefusedError } from "./errors.js";
import { follow } from "./follow.js";
import { Keeper } from "./keeper.js";
import { Lease } from "./lease.js";
import { LeaseSet } from "./lease-set.js";
import * as queues from "./queues.js";
import * as reads from "./reads.js";
import { newSecret, resolve } from "./settings.js";
import { Task } from "./task.js";
import { work } from "./worker.js";
import { Change, commit } from "./writing.js";
const READ_OPS = new Set(["check", "lease", "state"]);
/** A connection to Fencepost. It holds nothing open but its leases, so there is nothing to close. */
export class Client {
    #settings;
    #keeper;
    constructor(options = {}) {
        this.#settings = resolve(options);
        this.#keeper = new Keeper(this.#settings);
    }
    get holder() {
        return this.#settings.holder;
    }
    /** Acquires a lease, waiting in line for it, and renews it in the background. */
    async lease(name, options = {}) {
        return this.#one(await acquire(this.#settings, "/v1/acquire", { lease: name }, options));
    }
    /** Acquires all of several leases or none, under one token. */
    async leaseAll(names, options = {}) {
        const holds = await acquire(this.#settings, "/v1/acquire", { leases: names }, options);
        this.#keeper.keep(holds);
        return new LeaseSet(this.#settings, holds, (hold) => new Lease(this.#settings, hold));
    }
    /** Acquires any one free lease of `names`. Throws CompletedError once all are completed. */
    async claim(names, options = {}) {
        return this.#one(await acquire(this.#settings, "/v1/claim", { leases: names }, options));
    }
    /**
     * Joins a grant acquired elsewhere, by default the one that `fencepost run` exports. The lease is
     * renewed, but leaving its scope does not release it.
     */
    async attach(name, token, secret) {
        return this.#one(await attach(this.#settings, name, token, secret));
    }
    /** Throws FencedError unless `token` is the live one. Advisory: it may end a moment later. */
    check(name, token, options = {}) {
        const { secret, covering } = options;
        return this.#ask(post("/v1/check", { lease: name, token, secret, covering }));
    }
    /** Applies all of `writes` or none, and only while every lease of `holds` is live too. */
    async commit(writes, { holds = [] } = {}) {
        const changes = writes.map((it) => new Change(Lease.holdOf(it.lease), it.values ?? {}, it));
        return commit(this.#settings, changes, Array.from(holds, Lease.holdOf));
    }
    /** Who holds and who waits for the names that overlap `name`, or that start with `prefix`. */
    holders(name, { prefix, holder, limit } = {}) {
        return this.#ask(get("/v1/holders", { lease: name, prefix, holder, limit }));
    }
    /** Who holds or last held a lease, and who waits for it. Undefined if the name is unknown. */
    async getLease(name) {
        const outgoing = get("/v1/lease", { lease: name });
        return (await reads.found(this.#settings, outgoing))?.body;
    }
    /** Iterates over leases by name, fetching pages as needed. */
    async *listLeases(filter = {}) {
        const asking = (page) => get("/v1/leases", { ...filter, ...page });
        for await (const { body } of reads.pages(this.#settings, asking)) {
            yield* body.leases.map((info) => ({ ...info, cursor: body.cursor }));
        }
    }
    /** Reads one key of a lease. `Value` is the caller's word: it is not checked. */
    get(name, key) {
        return reads.entry(this.#settings, name, key);
    }
    /** Iterates over a lease's keys in order, fetching pages as needed. */
    entries(name, prefix = "", options = {}) {
        return reads.entries(this.#settings, name, prefix, options);
    }
    /** As `entries`, with each value's size in place of the value. */
    sizes(name, prefix = "", options = {}) {
        return reads.sizes(this.#settings, name, prefix, options);
    }
    /** Iterates over a key's value and those that writes with `keep` have kept, newest first. */
    versions(name, key) {
        return reads.versions(this.#settings, name, key);
    }
    /** One page of history, oldest first: the events `after` a cursor, or the `last` few. */
    events(options = {}) {
        return reads.events(this.#settings, options);
    }
    /** The cursor of this moment. Take it, read, then watch from it to miss nothing. */
    cursor() {
        return reads.cursor(this.#settings);
    }
    /** Iterates over events without end, each once and in order. "now" is when iteration starts. */
    watch(options = {}) {
        return reads.watch(this.#settings, options);
    }
    /**
     * Iterates over a key's current value and each later one, with undefined while it has none. It
     * goes on through outages. A value that is replaced before it can be read is passed over.
     */
    follow(name, key, { signal } = {}) {
        return follow(this.#settings, { lease: name, key, signal });
    }
    /**
     * Adds any number of tasks. An id that exists as other work is refused with `task_exists`, unless
     * `ifExists` is "keep". After an error, calling again adds nothing twice.
     */
    enqueue(queue, tasks, options = {}) {
        return queues.enqueue(this.#settings, queue, tasks, options);
    }
    /**
     * Calls `handler` for each task of a queue, `concurrency` at a time, and stores what it returns
     * as the task's result. An exception fails the attempt.
     */
    work(queue, handler, options = {}) {
        const claim = (via, limit, patient, signal) => this.#claim(queue, limit, { ...options, signal }, patient, via);
        return work(this.#settings, claim, handler, options);
    }
    /** Acquires the next task of a queue. Throws HeldError if none is ready within `waitMs`. */
    async claimTask(queue, options = {}) {
        const [hold] = await this.#claim(queue, undefined, options);
        return new Task(this.#settings, hold);
    }
    /** As `claimTask`, for as many tasks as are ready, up to `limit`, under one token. */
    async claimTasks(queue, limit, options = {}) {
        const holds = await this.#claim(queue, limit, options);
        return new LeaseSet(this.#settings, holds, (hold) => new Task(this.#settings, hold));
    }
    /** Iterates over a queue's tasks, each with its state under `key` as `value`. */
    listTasks(queue, { status, key } = {}) {
        return queues.listTasks(this.#settings, { queue, status, key });
    }
    /** Iterates over the completed tasks, each with its result as `value`. */
    results(queue) {
        return this.listTasks(queue, { status: "completed", key: queues.RESULT });
    }
    /** Reads one task, with its state under `key` as `value`. Undefined if there is no such task. */
    getTask(queue, id, { key = queues.RESULT } = {}) {
        return queues.getTask(this.#settings, { queue, id, key });
    }
    /** Iterates over queues by name, with how many tasks have each status. */
    async *listQueues(prefix = "") {
        const pages = reads.pages(this.#settings, (page) => get("/v1/queues", { prefix, ...page }));
        for await (const { body } of pages)
            yield* body.queues;
    }
    /** Waits for a task to finish and gives its result, or throws TaskError with its error. */
    waitResult(queue, id, options = {}) {
        return queues.waitResult(this.#settings, queue, id, options);
    }
    /** Changes the settings that are given, for all workers. Admin. */
    setQueue(queue, settings) {
        return queues.setQueue(this.#settings, queue, settings);
    }
    /** Gives tasks new attempts, by default all the failed ones, and returns how many. Admin. */
    retryTasks(queue, which = {}) {
        return queues.change(this.#settings, "retry", queue, which);
    }
    /** Cancels tasks, by default all the unfinished ones, and returns how many. Admin. */
    cancelTasks(queue, which = {}) {
        return queues.change(this.#settings, "cancel", queue, which);
    }
    /** Removes finished tasks with their state, by default all, and returns how many. Admin. */
    purgeTasks(queue, which = {}) {
        return queues.change(this.#settings, "purge", queue, which);
    }
    /** Ends the grant with this token, and keeps the lease for `reserveFor` if given. Admin. */
    async revoke(name, token, options = {}) {
        const { reason } = options;
        await this.#ask(post("/v1/revoke", { lease: name, token, reason, ...handOver(options) }));
    }
    /** Calls off the hand-over of a lease to `holder`. False if there was none. Admin. */
    async unreserve(name, holder) {
        const outgoing = post("/v1/unreserve", { lease: name, holder });
        return (await this.#ask(outgoing)).unreserved;
    }
    /** Makes a lease that was completed under `token` available again. Admin. */
    async reopen(name, token) {
        await this.#ask(post("/v1/reopen", { lease: name, token }));
    }
    /** Deletes the values of the names under `prefix` that are neither in use nor tasks. Admin. */
    erase(prefix, options = {}) {
        return erase(this.#settings, prefix, options);
    }
    /** After a restore, revokes every grant. Root key. Not resent: it would end newer grants. */
    async recover({ tokenFloor } = {}) {
        const outgoing = post("/v1/recover", { token_floor: tokenFloor });
        return (await call(this.#settings, outgoing, { resend: false })).body;
    }
    /**
     * A page of a backup. `after` is the `next` of the page before. With `copy`, a prefix is only
     * read. Without it, the prefix must be closed, as for a move. Root key.
     */
    backupPage(query = {}) {
        return this.#ask(get("/v1/backup", query));
    }
    /** Closes a directory for good, or discards a closed one's data. Repeat while `more`. Root key. */
    closePrefix(prefix, { discard } = {}) {
        return this.#ask(post("/v1/close", { prefix, discard }));
    }
    /** Starts a restore, or finds where it has got to. Repeat while `more`. Root key. */
    startRestore(id, tokenFloor, { prefix, replace } = {}) {
        return this.#ask(post("/v1/restore/start", { id, token_floor: tokenFloor, prefix, replace }));
    }
    /** Restores one part, or finishes the restore if `part` is null. Repeat while `more`. Root key. */
    restorePart(id, position, part, { prefix } = {}) {
        return this.#ask(post("/v1/restore", { id, position, part, prefix, finish: part === null }));
    }
    /** Makes a key for the leases under `prefixes` (`[""]` is all of them). Admin. */
    createKey(name, role, prefixes, { ttlMs } = {}) {
        return this.#ask(post("/v1/keys", { name, role, prefixes, ttl_ms: ttlMs }));
    }
    /** Iterates over the keys within this key's scope. Admin. */
    async *listKeys() {
        for await (const { body } of reads.pages(this.#settings, (page) => get("/v1/keys", page))) {
            yield* body.keys;
        }
    }
    /** Deletes a key. False if there was none. Admin. */
    async deleteKey(id) {
        try {
            await this.#ask({ method: "DELETE", path: `/v1/keys/${encodeURIComponent(id)}` });
            return true;
        }
        catch (error) {
            if (error instanceof RefusedError && error.code === "not_found")
                return error.mayHaveApplied;
            throw error;
        }
    }
    /** The name, role and scope of this client's key. */
    whoami() {
        return this.#ask(get("/v1/whoami", {}));
    }
    /** Leases held, waiters and fenced writes. */
    stats() {
        return this.#ask(get("/v1/stats", {}));
    }
    /** The same figures as `stats`, in Prometheus' text format. */
    async metrics() {
        return (await call(this.#settings, get("/metrics", {}))).text;
    }
    /** Whether the Worker answers, and its version. Does not touch the database. */
    health() {
        return this.#ask(get("/healthz", {}));
    }
    /**
     * Runs up to 100 operations in one round trip. Refusals are results, not errors. Grants acquired
     * this way are not renewed.
     */
    async batch(ops) {
        const resendable = ops.map((op) => op.op === "acquire" || op.op === "claim" ? { ...op, secret: op.secret ?? newSecret() } : op);
        const outgoing = post("/v1/batch", { ops: resendable });
        const answer = await call(this.#settings, outgoing);
        return answer.body.results.map(({ status, body }, index) => ({
            status,
            body,
            may_have_applied: answer.afterUnknown && status !== 200 && !READ_OPS.has(ops[index]?.op),
        }));
    }
    async #claim(queue, limit, options, patient = false, via = this.#settings) {
        const holds = await acquire(via, "/v1/claim", { queue, limit, until_drained: options.untilDrained }, options, patient);
        this.#keeper.keep(holds);
        return holds;
    }
    #one(holds) {
        this.#keeper.keep(holds);
        return new Lease(this.#settings, holds[0]);
    }
    async #ask(outgoing) {
        return (await call(this.#settings, outgoing)).body;
    }
}
