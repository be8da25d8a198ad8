/** One call to the service: the identical request, resent until its outcome is known. */
import { RefusedError, refusal, UnavailableError } from "./errors.js";
import { decode, encode } from "./json.js";
import { belongs } from "./matching.js";
import { now, sleep } from "./time.js";
import { BODY_BYTES } from "./wire.js";
const NEVER_SENT = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ERR_PROXY_TUNNEL"]);
const OVERLOADED = new Set(["rate_limited", "unavailable"]);
/** One attempt failed in a way that another may not. */
export class PassingError extends UnavailableError {
    /** Fencepost itself answered, and asked for the request to be sent again later. */
    overloaded = false;
    retryAfterMs = 0;
    /** The request left, and something other than Fencepost ended it. */
    interrupted = false;
}
export function get(path, query) {
    const pairs = Object.entries(query).flatMap(([name, value]) => value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`]);
    return {
        method: "GET",
        path,
        fields: query,
        query: pairs.length > 0 ? `?${pairs.join("&")}` : "",
    };
}
export function post(path, fields) {
    return { method: "POST", path, fields, body: encode(fields) };
}
/** A call that the service holds for as long as it may, up to the instant `waitUntil`. */
export function poll(settings, asking, { waitUntil = Infinity, until = 0, signal }) {
    const outgoing = () => {
        const longest = Math.min(waitUntil - now(), settings.gateway.longestWaitMs);
        const waitMs = Math.ceil(Math.max(0, longest));
        return { ...asking(waitMs), waitMs, signal };
    };
    return call(settings, outgoing, { until, overloadedUntil: waitUntil });
}
/**
 * Resends for `retryForMs` after the first failure, or up to the instant `until` if later. Once the
 * service has said that it is overloaded, `overloadedUntil` counts as `until` too.
 */
export async function call(settings, outgoing, { until = 0, overloadedUntil = 0, resend = true } = {}) {
    let unknown = false;
    for (let failures = 0;; failures++) {
        const started = now();
        const sending = typeof outgoing === "function" ? outgoing() : outgoing;
        try {
            return await attempt(settings, sending, unknown);
        }
        catch (failure) {
            if (!(failure instanceof PassingError))
                throw failure;
            unknown = failure.mayHaveApplied;
            if (failures === 0)
                until = Math.max(until, now() + settings.retryForMs);
            if (failure.overloaded)
                until = Math.max(until, overloadedUntil);
            const heldForMs = sending.waitMs ? now() - started : 0;
            const cut = failure.interrupted && heldForMs >= 1000;
            if (cut)
                settings.gateway.cutAfter(heldForMs);
            // A call that was cut short is no outage yet, so a shorter one is always tried.
            const outOfTime = now() + failure.retryAfterMs >= until && !(cut && failures === 0);
            const unsafe = (unknown && !resend) || failure.problem.safe_to_resend === false;
            if (unsafe || outOfTime)
                throw new UnavailableError(failure.code, failure.detail, failure);
            const jitter = Math.random() * Math.min(2000, 100 * 2 ** failures);
            const pause = Math.min(failure.retryAfterMs + jitter, until - now());
            await sleep(Math.max(pause, 0), sending.signal);
        }
    }
}
/** Sends once. Throws PassingError if sending again could help. */
export async function attempt(settings, outgoing, afterUnknown = false) {
    const { method, path, fields = {}, signal } = outgoing;
    const op = path.slice(path.lastIndexOf("/") + 1);
    const mutates = method !== "GET" && op !== "check";
    const doubt = (unknown) => afterUnknown || (mutates && unknown);
    const size = new TextEncoder().encode(outgoing.body).length;
    if (size > BODY_BYTES) {
        // The service may hang up on the rest of such a body, which would look like an outage.
        throw new RefusedError("too_large", `The request has ${size} bytes. The limit is 900 KiB.`);
    }
    signal?.throwIfAborted();
    const carried = settings.carry && (await settings.carry(outgoing));
    if (carried)
        return carried;
    signal?.throwIfAborted();
    const sent = now();
    const { response, text } = await exchange(settings, outgoing).catch((cause) => {
        signal?.throwIfAborted();
        const interrupted = !NEVER_SENT.has(cause?.cause?.code);
        const reason = cause?.cause?.message || cause?.cause?.code || cause?.message;
        const detail = `No answer from ${settings.route}: ${reason}.`;
        const context = { cause, mayHaveApplied: doubt(interrupted) };
        throw Object.assign(new PassingError("unavailable", detail, context), { interrupted });
    });
    const { status } = response;
    const body = document(text);
    if (body && !belongs(`${method} ${path}`, fields, status, body)) {
        const detail = `${settings.route} gave an answer that is not to this request.`;
        throw new PassingError("unavailable", detail, { mayHaveApplied: doubt(true) });
    }
    if (status === 200 && (body || op === "metrics")) {
        return { body: body, text, sent, afterUnknown };
    }
    const source = `HTTP ${status} from ${settings.route}`;
    if (isPassing(status, body?.code)) {
        const overloaded = OVERLOADED.has(body?.code) && body?.status === status;
        const detail = (overloaded && body?.detail) || `${source}.`;
        const context = { status, problem: body, mayHaveApplied: doubt(status !== 429) };
        // A gateway's Retry-After says nothing of the service, and can be longer than a lease.
        const seconds = overloaded ? Number(response.headers.get("retry-after")) : 0;
        throw Object.assign(new PassingError("unavailable", detail, context), {
            overloaded,
            interrupted: !overloaded,
            retryAfterMs: seconds > 0 ? Math.min(seconds * 1000, 2 ** 30) : 0,
        });
    }
    if (status >= 400 && typeof body?.code === "string") {
        throw refusal(status, body, { acquiring: op === "acquire" || op === "claim", afterUnknown });
    }
    const detail = `${source}, and not as Fencepost answers. Check the URL.`;
    throw new RefusedError("bad_answer", detail, { status, mayHaveApplied: doubt(response.ok) });
}
async function exchange(settings, outgoing) {
    const { method, path, query = "", body, waitMs, signal } = outgoing;
    // A parked request is given up soon enough after its wait for the resend to keep its place.
    const timeoutMs = waitMs ? waitMs + Math.min(settings.timeoutMs, 5000) : settings.timeoutMs;
    const controller = new AbortController();
    const abort = () => controller.abort(new Error(`timed out after ${timeoutMs} ms`));
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    try {
        const { fetch } = settings;
        const response = await fetch(settings.url + path + query, {
            method,
            body,
            headers: { authorization: `Bearer ${settings.key}`, "content-type": "application/json" },
            redirect: "manual",
            signal: controller.signal,
        });
        return { response, text: await response.text() };
    }
    finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
    }
}
function isPassing(status, code) {
    if (status === 408 || status === 429)
        return true;
    return status >= 500 && status !== 507 && code !== "not_configured";
}
export function document(text) {
    try {
        return text.trimStart().startsWith("{") ? decode(text) : undefined;
    }
    catch {
        return undefined;
    }
}
