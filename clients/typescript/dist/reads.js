/** Reading stored state and history, and paging through lists. */
import { call, get, poll } from "./call.js";
import { RefusedError } from "./errors.js";
import { rawItems, rawMembers } from "./json.js";
import { breathe, now } from "./time.js";
import { MAX_PAGE } from "./wire.js";
/** A read's 404 carries a cursor. One without it means a wrong URL, not a missing thing. */
export function isMissing(error) {
    return error instanceof RefusedError && error.code === "not_found" && "cursor" in error.problem;
}
export async function found(settings, outgoing) {
    try {
        return await call(settings, outgoing);
    }
    catch (error) {
        if (isMissing(error))
            return undefined;
        throw error;
    }
}
export async function* pages(settings, asking) {
    let after;
    do {
        const outgoing = asking({ after, limit: MAX_PAGE });
        const page = await call(settings, outgoing);
        yield page;
        after = page.body.next ?? undefined;
    } while (after !== undefined);
}
export async function entry(settings, lease, key) {
    const answer = await found(settings, get("/v1/state", { lease, key }));
    return answer && withRaw(answer);
}
export function withRaw({ body, text }) {
    return { ...body, raw: member(text, "value") };
}
export function entries(settings, lease, prefix, { reverse }) {
    return values(settings, { lease, prefix, reverse });
}
export function versions(settings, lease, key) {
    return values(settings, { lease, key, versions: true });
}
export async function* sizes(settings, lease, prefix, { reverse }) {
    const asking = (page) => get("/v1/state", { lease, prefix, reverse, values: false, ...page });
    for await (const { body } of pages(settings, asking))
        yield* body.entries;
}
async function* values(settings, query) {
    for await (const { body, text } of pages(settings, (page) => get("/v1/state", { ...query, ...page }))) {
        for (const [index, item] of rawItems(member(text, "entries")).entries()) {
            const each = body.entries[index];
            yield { ...each, raw: member(item, "value"), cursor: body.cursor };
        }
    }
}
export async function cursor(settings, signal) {
    const outgoing = { ...get("/v1/events", { after: "now" }), signal };
    return (await call(settings, outgoing)).body.next;
}
export async function events(settings, options) {
    const { lease, prefix, limit, last, waitMs = 0, signal } = options;
    // Resent as it is, "now" would be a later now, and skip what happened in between.
    const after = options.after === "now" ? await cursor(settings, signal) : options.after;
    const asking = (wait_ms) => get("/v1/events", { lease, prefix, after, limit, last, wait_ms });
    return (await poll(settings, asking, { waitUntil: now() + waitMs, signal })).body;
}
export async function* watch(settings, options) {
    let { after = "now" } = options;
    for (;;) {
        const started = now();
        const page = await events(settings, { ...options, after, limit: MAX_PAGE, waitMs: Infinity });
        yield* page.events;
        after = page.next;
        if (page.events.length === 0)
            await breathe(started, options.signal);
    }
}
export function member(text, name) {
    const raw = rawMembers(text).get(name);
    if (raw === undefined)
        throw new RefusedError("bad_answer", `The answer has no \`${name}\`.`);
    return raw;
}
