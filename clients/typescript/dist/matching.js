/** Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two. */
/** A field that every success of the operation has. */
const MARKS = {
    acquire: "secret",
    claim: "secret",
    renew: "secret",
    write: "seq",
    release: "released",
    leave: "left",
    revoke: "revoked",
    reopen: "reopened",
    check: "live",
    lease: "waiters",
    state: "cursor",
    events: "events",
    batch: "results",
    commit: "results",
    holders: "holders",
    enqueue: "added",
    fail: "attempt",
    tasks: "tasks",
    queues: "queues",
    retry: "changed",
    cancel: "changed",
    purge: "changed",
};
/** Fields that must be the same wherever both the request and its answer have them. */
const ECHOED = ["secret", "lease", "token", "seq", "key", "name"];
/** Lists in an answer whose items each name a lease. */
const LISTS = ["grants", "results", "events"];
export function belongs(op, asked, status, answer) {
    if (status !== 200 && op === "commit" && answer.lease) {
        return [asked.writes, asked.holds].flat().some((grant) => agrees(grant, answer));
    }
    // Only the refusal of a presented grant is sure to name the lease that was asked for.
    if (status !== 200)
        return !asked.token || agrees(asked, answer);
    const mark = MARKS[op];
    if (mark && !(mark in answer))
        return false;
    if (op === "batch") {
        const [ops, results] = [asked.ops, answer.results];
        const fits = (each, index) => {
            const { status, body = {} } = results[index] ?? {};
            return belongs(String(each.op), each, status, body);
        };
        return ops.length === results.length && ops.every(fits);
    }
    if (op === "commit") {
        const [writes, results] = [asked.writes, answer.results];
        const fits = (each, index) => belongs("write", each, 200, results[index] ?? {});
        return writes.length === results.length && writes.every(fits);
    }
    const items = LISTS.flatMap((name) => (answer[name] ?? []));
    return [answer, ...items].every((part) => agrees(asked, part));
}
function agrees(asked, answer) {
    const { leases } = asked;
    if (Array.isArray(leases) && answer.lease && !leases.some((name) => same(name, answer.lease))) {
        return false;
    }
    const lease = asked.covering && isAbove(answer.lease, asked.lease) ? answer.lease : asked.lease;
    return ECHOED.every((field) => same(field === "lease" ? lease : asked[field], answer[field]));
}
function isAbove(directory, name) {
    const isDirectory = typeof directory === "string" && directory.endsWith("/");
    return isDirectory && String(name).normalize().startsWith(directory);
}
/** The service answers names in NFC, and takes a number as "42" too. */
function same(asked, answered) {
    if (asked === undefined || typeof asked === "object")
        return true;
    if (typeof answered === "string")
        return String(asked).normalize() === answered.normalize();
    return typeof answered !== "number" || Number(asked) === answered;
}
