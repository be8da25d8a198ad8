// Checked by tsc, never run.
import type * as F from "fencepost";

/** 1 if an answer with just these fields is a whole one. */
type Whole<Answer, Field extends keyof Answer> = [Pick<Answer, Field>] extends [Answer] ? 1 : 0;
type Grant = "lease" | "holder" | "token" | "ttl_ms" | "remaining_ms";
type Key = "id" | "name" | "role" | "prefixes" | "created_at" | "expires_at" | "created_by";
type Reservation = "reserved_for" | "reserved_until";
type Times = "acquired_at" | "expires_at";
type Figures = "leases_held" | "leases_overdue" | "longest_hold_ms" | "waiters" | "longest_wait_ms";

/** What the release f3ba112 required of each answer. Programs build them in their own tests. */
export const released: [
  Whole<F.Check, "holder" | "remaining_ms">,
  Whole<F.Entry, "key" | "value" | "raw" | "token" | "seq" | "holder" | "written_at" | "cursor">,
  Whole<F.EventPage, "events" | "next" | "more">,
  Whole<F.Grant, Grant | "secret" | "previous">,
  Whole<F.Health, "status" | "version">,
  Whole<F.Identity, "name" | "role" | "prefixes" | "root" | "expires_at">,
  Whole<F.Key, Key>,
  Whole<F.LeaseEvent, "at" | "type" | "lease" | "token" | "holder" | "principal" | "cursor">,
  Whole<
    F.LeaseInfo,
    Grant | Times | Reservation | "status" | "principal" | "meta" | "waiters" | "cursor"
  >,
  Whole<F.NewKey, Key | "key">,
  Whole<F.Previous, "holder" | "token" | "ended">,
  Whole<F.Recovered, "revoked" | "token_floor">,
  Whole<F.Stats, Figures | "now" | "writes_fenced" | "service">,
  Whole<F.Written, "token" | "seq" | "next_seq" | "replayed" | "live" | "remaining_ms">,
] = [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1];

export async function tasks(client: F.Client): Promise<F.LeaseSet> {
  await client.work<{ n: number }>("jobs/", (task) => task.payload.n + task.attempt);
  // @ts-expect-error A payload is unknown until the caller says what it is.
  await client.work("jobs/", (task) => task.payload.n);
  for (const task of await client.claimTasks<string>("jobs/", 2)) {
    await client.commit([
      { lease: task, values: { result: task.payload.length }, then: "complete" },
    ]);
  }
  return client.leaseAll(["a", "b"], { mode: "shared" });
}
