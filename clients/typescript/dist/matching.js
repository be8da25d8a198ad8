/** Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two. */
/** A field that every success of the operation has. */
// biome-ignore format: a table
const MARKS = {
    acquire: "secret", claim: "secret", renew: "secret", write: "seq", release: "released",
    leave: "left", revoke: "revoked", reopen: "reopened", check: "live", lease: "waiters",
    state: "cursor", events: "events", batch: "results", commit: "results", holders: "holders",
    enqueue: "added", fail: "attempt", tasks: "tasks", queues: "queues", retry: "changed",
    cancel: "changed", purge: "changed", erase: "kept", suspend: "status", set_queue: "paused",
    unreserve: "unreserved",
};
export function belongs(op, asked, status, answer) {
    const list = (...items) => items.flat().filter(Boolean);
    if (status !== 200) {
        // Only the refusal of a presented grant is sure to name the lease that was asked for.
        const grants = list(asked, asked.writes, asked.holds).filter((each) => each.token);
        return grants.length === 0 || grants.some((grant) => agrees(grant, answer));
    }
    if (MARKS[op] && !(MARKS[op] in answer))
        return false;
    const [parts, results] = [list(asked.ops, asked.writes), list(answer.results)];
    if (parts.length === 0) {
        return list(answer, answer.grants, answer.events, results).every((it) => agrees(asked, it));
    }
    const fits = ({ status = 200, body, ...written }, part = {}) => belongs(String(part.op ?? "write"), part, status, (body ?? written));
    return parts.length === results.length && results.every((it, index) => fits(it, parts[index]));
}
/** The service answers names in NFC, takes "42" for a number, and may name a covering directory. */
function agrees(asked, answer) {
    return ["secret", "lease", "token", "seq", "key", "name"].every((field) => {
        const [ours, theirs] = [asked[field] ?? asked[`${field}s`], answer[field]];
        const same = (each) => {
            if (typeof theirs === "number")
                return Number(String(each)) === theirs;
            const [name, answered] = [String(each).normalize(), String(theirs).normalize()];
            return asked.covering && answered.endsWith("/")
                ? name.startsWith(answered)
                : name === answered;
        };
        return ours == null || theirs == null || [ours].flat().some(same);
    });
}
