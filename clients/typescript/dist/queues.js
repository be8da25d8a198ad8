/** Queues as their owner sees them: adding tasks, reading them, and changing them in bulk. */
import { call, get, poll, post } from "./call.js";
import { FencepostError, HeldError, RefusedError, TaskError } from "./errors.js";
import { encode, RawJson, rawItems } from "./json.js";
import { found, member, pages } from "./reads.js";
import { breathe, now } from "./time.js";
import * as wire from "./wire.js";
/** The key under which a worker stores what its handler returned. */
export const RESULT = "result";
/** This leaves room for the queue's name. */
const BYTES = wire.BODY_BYTES - 4096;
/** Here and below, `rest` goes along so that the service refuses a misspelt option. */
function onTheWire(task) {
    const { id, payload, priority, after, with: also, delayMs, maxAttempts, retryMs, ...rest } = task;
    return {
        id,
        payload,
        priority,
        after,
        with: also,
        delay_ms: delayMs,
        max_attempts: maxAttempts,
        retry_ms: retryMs,
        ...rest,
    };
}
/** An `enqueue` option as it is now: the caller may change its tasks while the call waits. */
export function encodeFollowUp({ tasks, ifExists, ...rest }) {
    const fields = {
        if_exists: ifExists,
        ...rest,
        tasks: Array.from(tasks, onTheWire),
    };
    return new RawJson(encode(fields));
}
export async function enqueue(settings, queue, tasks, { ifExists }) {
    const total = { added: 0, existing: [] };
    let sent = 0;
    try {
        for await (const chunk of chunks(tasks, onTheWire, (task) => task.after?.length ?? 0)) {
            const outgoing = post("/v1/tasks", { queue, tasks: chunk, if_exists: ifExists });
            const { body } = await call(settings, outgoing);
            total.added += body.added;
            total.existing.push(...body.existing);
            sent += chunk.length;
        }
    }
    catch (error) {
        throw partWay(error, total.added, sent);
    }
    return total;
}
export async function* listTasks(settings, query) {
    for await (const page of pages(settings, (page) => get("/v1/tasks", { ...query, ...page }))) {
        yield* tasksOf(page);
    }
}
export async function getTask(settings, query) {
    const page = await found(settings, get("/v1/tasks", query));
    return page && tasksOf(page)[0];
}
export async function waitResult(settings, queue, id, { waitMs = Infinity, signal }) {
    if (!(waitMs >= 0))
        throw new RangeError(`waitMs must be at least 0, not ${waitMs}`);
    const waitUntil = now() + waitMs;
    const asking = (wait_ms) => get("/v1/tasks", { queue, id, key: RESULT, wait_ms });
    // Once the service has answered, an outage no longer ends the wait.
    for (let until = 0;; until = waitUntil) {
        const started = now();
        const { body } = await poll(settings, asking, { waitUntil, until, signal });
        const task = body.tasks[0];
        const [name, context] = [`The task "${queue}${id}"`, { problem: { ...task } }];
        switch (task.status) {
            case "completed":
                if (task.error)
                    throw new RefusedError("bad_value", task.error, context);
                return task.value;
            case "failed":
                throw new TaskError("task_failed", `${name} failed: ${task.last_error}`, context);
            case "cancelled":
                throw new TaskError("task_cancelled", `${name} was cancelled.`, context);
        }
        if (now() >= waitUntil) {
            throw new HeldError("not_finished", `${name} is still ${task.status}.`, context);
        }
        await breathe(started, signal);
    }
}
export async function setQueue(settings, queue, { paused, concurrency, rate: count, perMs, keepMs, ...rest }) {
    const rate = (count ?? perMs) === undefined ? undefined : { count: count, per_ms: perMs };
    const outgoing = post("/v1/queues", {
        paused,
        concurrency,
        keep_ms: keepMs,
        ...rest,
        rate,
        queue,
    });
    return (await call(settings, outgoing)).body;
}
export async function change(settings, action, queue, which) {
    const { ids, status, olderThanMs, onKept, ...unknown } = which;
    // Read as an empty selection, a slip such as a bare list of ids would change the whole queue.
    if (typeof which !== "object" || Object.keys(unknown).length > 0 || Symbol.iterator in which) {
        throw new TypeError("Choose the tasks with { ids } or { status }.");
    }
    if (typeof ids === "string")
        throw new TypeError(`ids takes a list: pass ["${ids}"]`);
    let [changed, kept] = [0, 0];
    try {
        for await (const chunk of ids === undefined ? [undefined] : chunks(ids)) {
            const fields = { queue, ids: chunk, status, older_than_ms: olderThanMs };
            const outgoing = post(`/v1/tasks/${action}`, fields);
            for (let more = true; more;) {
                const started = now();
                const { body } = await call(settings, outgoing);
                changed += body.changed;
                more = body.more;
                // Each step passes over the same tasks again, so only the last one counts.
                if (!more)
                    kept += body.kept ?? 0;
                if (more && body.changed === 0)
                    await breathe(started);
            }
        }
    }
    catch (error) {
        throw partWay(error, changed);
    }
    onKept?.(kept);
    return changed;
}
/** Tasks or ids, in their order, in lists that each fit one request. */
async function* chunks(items, shape = (item) => item, dependenciesOf = (_) => 0) {
    const encoder = new TextEncoder();
    let chunk = [];
    let [size, dependencies] = [0, 0];
    for await (const item of items) {
        const text = encode(shape(item));
        const itsSize = encoder.encode(text).length + 1;
        size += itsSize;
        dependencies += dependenciesOf(item);
        const isFull = chunk.length === wire.TASKS_PER_REQUEST ||
            size > BYTES ||
            dependencies > wire.DEPENDENCIES_PER_REQUEST;
        if (isFull && chunk.length > 0) {
            yield chunk;
            [chunk, size, dependencies] = [[], itsSize, dependenciesOf(item)];
        }
        chunk.push(new RawJson(text));
    }
    if (chunk.length > 0)
        yield chunk;
}
/** The error of a later request, as one of the whole call, which had `sent` tasks before it. */
export function partWay(error, changed, sent = 0) {
    if (!(error instanceof FencepostError) || changed + sent === 0)
        return error;
    const { code, status, problem, cause } = error;
    const detail = error.detail.replace(/(?<=`tasks\[)\d+(?=\]`\.$)/, (at) => `${sent + Number(at)}`);
    const mayHaveApplied = error.mayHaveApplied || changed > 0;
    const Kind = error.constructor;
    return new Kind(code, detail, { status, problem, cause, mayHaveApplied });
}
function tasksOf({ body, text }) {
    return rawItems(member(text, "tasks")).map((item, index) => ({
        ...body.tasks[index],
        raw_payload: member(item, "payload"),
        raw_value: member(item, "value"),
    }));
}
