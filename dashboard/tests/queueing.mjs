// Sets the scene for the tests of queues.

import { call, open } from "./stage.mjs";

export const cells = (page, label) => page.locator(`#tasks td[data-label="${label}"]`);
export const taskRow = (page, id) => page.locator(`#tasks tr[data-key="${id}"]`);
export const numbered = (length, from = 0) =>
  Array.from({ length }, (_, n) => ({ id: `${1000 + from + n}` }));

export const enqueue = (queue, tasks) => call("/v1/tasks", { queue, tasks });
export const claim = (queue, holder = "worker") =>
  call("/v1/claim", { queue, holder, ttl_ms: 3_600_000 });
export const presented = ({ lease, token, secret }) => ({ lease, token, secret });
export const queueOf = async (queue) => (await call(`/v1/queues?prefix=${queue}`)).queues[0];
export const countsOf = async (queue) => (await queueOf(queue)).counts;

export const complete = async (queue) =>
  call("/v1/release", { ...presented(await claim(queue)), complete: true });

export const fail = async (queue, error = "no luck") =>
  call("/v1/fail", { ...presented(await claim(queue)), error, final: true });

export const openQueue = (t, queue, options) =>
  open(t, { at: { view: "queues", prefix: queue, queue }, ...options });

// A task of every status but cancelled, each named after it. Gives the running one's grant.
export async function fillWithEveryStatus(queue) {
  await enqueue(queue, [
    { id: "completed", priority: 3 },
    { id: "failed", priority: 2, max_attempts: 3 },
    { id: "running", priority: 1 },
    { id: "ready" },
    { id: "delayed", delay_ms: 3_600_000 },
    { id: "blocked", after: ["failed"] },
  ]);
  await complete(queue);
  await fail(queue, "<b>no such page</b>");
  return claim(queue);
}
