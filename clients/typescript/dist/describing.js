/** What a handler threw, as text for a task's `last_error`. */
import { ERROR_BYTES } from "./wire.js";
const CAUSES = 8;
/** The error and its causes, each cut so that a long one does not crowd out the rest. */
export function describe(thrown) {
    try {
        return withCauses(thrown);
    }
    catch {
        return "The handler threw something that cannot be shown as text.";
    }
}
function withCauses(thrown) {
    const chain = new Set([thrown]);
    for (const each of chain) {
        const { cause, errors } = Object(each);
        for (const next of [cause, errors].flat()) {
            if (next instanceof Error || (next === cause && next != null))
                chain.add(next);
        }
        if (chain.size >= CAUSES)
            break;
    }
    const shown = [...chain].slice(0, CAUSES);
    const share = shown.length === 1 ? ERROR_BYTES : ERROR_BYTES / shown.length - 16;
    return shown.map((each) => cut(textOf(each), share)).join("\nCaused by: ");
}
function textOf(thrown) {
    // An error from another realm, such as a test runner's, is no `instanceof Error`.
    const isError = thrown instanceof Error || typeof Object(thrown).stack === "string";
    if (isError || typeof thrown !== "object")
        return String(thrown);
    const seen = new Set();
    return JSON.stringify(thrown, (_, value) => {
        if (typeof value === "bigint")
            return String(value);
        if (typeof value !== "object" || value === null)
            return value;
        return seen.has(value) ? "…" : seen.add(value) && value;
    });
}
function cut(text, bytes) {
    const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes));
    return text.slice(0, read);
}
