/** One call to the service: the identical request, resent until its outcome is known. */
import { RefusedError, refusal, UnavailableError } from "./errors.js";
import { decode, encode } from "./json.js";
import { now, sleep } from "./time.js";
const NEVER_SENT = new Set(["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN"]);
/** One attempt failed in a way that another may not. */
export class PassingError extends UnavailableError {
    retryAfterMs = 0;
}
export function get(path, query = {}) {
    const pairs = Object.entries(query).flatMap(([name, value]) => value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`]);
    return { method: "GET", path, query: pairs.length > 0 ? `?${pairs.join("&")}` : "" };
}
export function post(path, fields) {
    return { method: "POST", path, body: encode(fields) };
}
/** Resends for `retryForMs` after the first failure, or up to the instant `until` if later. */
export async function call(settings, outgoing, { until = 0, resend = true } = {}) {
    let unknown = false;
    for (let failures = 0;; failures++) {
        try {
            return await attempt(settings, outgoing, unknown);
        }
        catch (failure) {
            if (!(failure instanceof PassingError))
                throw failure;
            unknown = failure.mayHaveApplied;
            if (failures === 0)
                until = Math.max(until, now() + settings.retryForMs);
            const unsafe = (unknown && !resend) || failure.problem.safe_to_resend === false;
            if (unsafe || now() + failure.retryAfterMs >= until) {
                throw new UnavailableError(failure.code, failure.detail, failure);
            }
            const jitter = Math.random() * Math.min(2000, 100 * 2 ** failures);
            const pause = Math.min(failure.retryAfterMs + jitter, until - now());
            await sleep(Math.max(pause, 0), outgoing.signal);
        }
    }
}
/** Sends once. Throws PassingError if sending again could help. */
export async function attempt(settings, outgoing, afterUnknown = false) {
    const { method, path, signal } = outgoing;
    const mutates = method !== "GET" && path !== "/v1/check";
    const doubt = (unknown) => afterUnknown || (mutates && unknown);
    signal?.throwIfAborted();
    const sent = now();
    const { response, text } = await exchange(settings, outgoing).catch((cause) => {
        signal?.throwIfAborted();
        const mayHaveApplied = doubt(!NEVER_SENT.has(cause?.cause?.code));
        const reason = cause?.cause?.message || cause?.cause?.code || cause?.message;
        const detail = `No answer from ${new URL(settings.url).host}: ${reason}.`;
        throw new PassingError("unavailable", detail, { cause, mayHaveApplied });
    });
    const { status } = response;
    const body = document(text);
    if (status === 200 && (body || path === "/metrics")) {
        return { body: body, text, sent, afterUnknown };
    }
    if (isPassing(status, body?.code)) {
        const detail = body?.detail ?? `The server answered HTTP ${status}.`;
        const context = { status, problem: body, mayHaveApplied: doubt(status !== 429) };
        const failure = new PassingError("unavailable", detail, context);
        failure.retryAfterMs = retryAfterMs(response.headers.get("retry-after") ?? "");
        throw failure;
    }
    if (status >= 400 && typeof body?.code === "string") {
        const acquiring = path === "/v1/acquire" || path === "/v1/claim";
        throw refusal(status, body, { acquiring, afterUnknown });
    }
    const detail = `HTTP ${status} with a body that is not Fencepost's. Check the URL.`;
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
function document(text) {
    try {
        return text.trimStart().startsWith("{") ? decode(text) : undefined;
    }
    catch {
        return undefined;
    }
}
function retryAfterMs(header) {
    const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
    return ms > 0 ? Math.min(ms, 2 ** 30) : 0;
}
