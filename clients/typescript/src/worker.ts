/** A queue's worker: it claims a task for each free slot, and records how each one went. */

import { CompletedError, FencepostError, RefusedError } from "./errors.js";
import { Lease } from "./lease.js";
import type { WorkOptions } from "./options.js";
import { RESULT } from "./queues.js";
import type { Task } from "./task.js";

const TASKS_A_CLAIM = 100;

/** How many of a worker's attempts ended each way. */
export interface Worked {
  completed: number;
  failed: number;
  lost: number;
}

export async function work<Payload>(
  claim: (limit: number, patient: boolean) => Promise<Task<Payload>[]>,
  handler: (task: Task<Payload>) => unknown,
  { concurrency = 1, signal }: WorkOptions,
): Promise<Worked> {
  if (!(Number.isInteger(concurrency) && concurrency >= 1)) {
    throw new RangeError(`concurrency must be 1 or more, not ${concurrency}`);
  }
  if (typeof handler !== "function") throw new TypeError("The handler must be a function.");
  const endings = { completed: 0, failed: 0, lost: 0, released: 0, detached: 0 };
  const running = new Set<Promise<void>>();
  let onFreeSlot = () => {};
  try {
    for (let answered = false; !signal?.aborted; answered = true) {
      const free = Math.min(concurrency - running.size, TASKS_A_CLAIM);
      for (const task of await claim(free, answered)) {
        const job: Promise<void> = attempt(task, handler).then((ending) => {
          endings[ending]++;
          running.delete(job);
          onFreeSlot();
        });
        running.add(job);
      }
      if (running.size === concurrency) await new Promise<void>((wake) => (onFreeSlot = wake));
    }
  } catch (error) {
    if (!(error instanceof CompletedError || (signal?.aborted && error === signal.reason))) {
      throw error;
    }
  } finally {
    await Promise.all(running);
  }
  const { completed, failed, lost } = endings;
  return { completed, failed, lost };
}

/** Records what the handler returned or threw, unless it has ended the task itself. */
async function attempt<Payload>(task: Task<Payload>, handler: (task: Task<Payload>) => unknown) {
  try {
    const result = await handler(task);
    if (task.live) await store(task, result);
  } catch (error) {
    await fail(task, error).catch(() => {});
  }
  const ending = Lease.holdOf(task).endedAs ?? "lost";
  // A release would use no attempt, so a task that is lost each time would come back for ever.
  task.detach();
  return ending;
}

/** Completes the task. Throws only if this result cannot be stored. */
async function store(task: Task, result: unknown): Promise<void> {
  try {
    if (result === undefined || result === null) await task.complete();
    else await task.write({ [RESULT]: result }, { then: "complete" });
  } catch (error) {
    if (error instanceof RefusedError || !(error instanceof FencepostError)) throw error;
  }
}

async function fail(task: Task, error: unknown): Promise<void> {
  const isPlain = typeof error === "object" && !(error instanceof Error);
  await task.fail(isPlain ? JSON.stringify(error) : String(error));
}
