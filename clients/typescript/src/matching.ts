/** Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two. */

export type Fields = Record<string, unknown>;

/** A field that every success of the operation has. */
const MARKS: Record<string, string> = {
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

export function belongs(op: string, asked: Fields, status: unknown, answer: Fields): boolean {
  if (status !== 200 && op === "commit" && answer.lease) {
    return ([asked.writes, asked.holds].flat() as Fields[]).some((grant) => agrees(grant, answer));
  }
  // Only the refusal of a presented grant is sure to name the lease that was asked for.
  if (status !== 200) return !asked.token || agrees(asked, answer);
  const mark = MARKS[op];
  if (mark && !(mark in answer)) return false;
  if (op === "batch") {
    const [ops, results] = [asked.ops as Fields[], answer.results as Fields[]];
    const fits = (each: Fields, index: number) => {
      const { status, body = {} } = results[index] ?? {};
      return belongs(String(each.op), each, status, body as Fields);
    };
    return ops.length === results.length && ops.every(fits);
  }
  if (op === "commit") {
    const [writes, results] = [asked.writes as Fields[], answer.results as Fields[]];
    const fits = (each: Fields, index: number) => belongs("write", each, 200, results[index] ?? {});
    return writes.length === results.length && writes.every(fits);
  }
  const items = LISTS.flatMap((name) => (answer[name] ?? []) as Fields[]);
  return [answer, ...items].every((part) => agrees(asked, part));
}

function agrees(asked: Fields, answer: Fields): boolean {
  const { leases } = asked;
  if (Array.isArray(leases) && answer.lease && !leases.some((name) => same(name, answer.lease))) {
    return false;
  }
  const lease = asked.covering && isAbove(answer.lease, asked.lease) ? answer.lease : asked.lease;
  return ECHOED.every((field) => same(field === "lease" ? lease : asked[field], answer[field]));
}

function isAbove(directory: unknown, name: unknown): boolean {
  const isDirectory = typeof directory === "string" && directory.endsWith("/");
  return isDirectory && String(name).normalize().startsWith(directory);
}

/** The service answers names in NFC, and takes a number as "42" too. */
function same(asked: unknown, answered: unknown): boolean {
  if (asked === undefined || typeof asked === "object") return true;
  if (typeof answered === "string") return String(asked).normalize() === answered.normalize();
  return typeof answered !== "number" || Number(asked) === answered;
}
