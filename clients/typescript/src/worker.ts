/** A queue's worker: it claims a task for each free slot, and counts how the attempts end. */

import type { Holds } from "./acquire.js";
import { Carrier } from "./carrier.js";
import { CompletedError } from "./errors.js";
import type { Outgoing } from "./exchange.js";
import { attemptTask, type Job } from "./handling.js";
import type { Hold } from "./hold.js";
import type { ClaimOptions } from "./options.js";
import type { Settings } from "./settings.js";
import type { Task } from "./task.js";
import { beforeTermination } from "./termination.js";
import { nextTurn } from "./time.js";
import { TASKS_PER_CLAIM } from "./wire.js";

export interface WorkOptions extends Pick<ClaimOptions, "holder" | "ttlMs" | "maxHoldMs"> {
  /** How many tasks to run at once. Default: 1. */
  concurrency?: number;
  /** Returns once no task is ready, delayed or running. */
  untilDrained?: boolean;
  /** Stops claiming. The worker returns when its running handlers have finished. */
  signal?: AbortSignal;
  /** Is told of each attempt that fails or is lost. Default: `console.error`. */
  onError?: (error: unknown, task: Task) => void;
}

/** How many of a worker's attempts ended each way. */
export interface Worked {
  completed: number;
  failed: number;
  lost: number;
}

type Claim = (via: Settings, limit: number, patient: boolean, stop: AbortSignal) => Promise<Holds>;

export async function work<Payload>(
  settings: Settings,
  claim: Claim,
  handler: (task: Task<Payload>) => unknown,
  { concurrency = 1, maxHoldMs = Infinity, onError = log, signal: given }: WorkOptions,
): Promise<Worked> {
  if (!(Number.isInteger(concurrency) && concurrency >= 1)) {
    throw new RangeError(`concurrency must be 1 or more, not ${concurrency}`);
  }
  if (typeof handler !== "function") throw new TypeError("The handler must be a function.");
  const stop = new AbortController();
  const signal = given ? AbortSignal.any([given, stop.signal]) : stop.signal;
  const worker = new Worker(settings, { handler, onError, maxHoldMs, signal }, stop);
  return beforeTermination(stop, () => worker.run(claim, concurrency));
}

class Worker<Payload> {
  readonly #settings: Settings;
  readonly #job: Job<Payload>;
  readonly #stop: AbortController;
  readonly #carrier: Carrier;
  readonly #running = new Map<Hold, Promise<void>>();
  readonly #endings = { completed: 0, failed: 0, lost: 0, released: 0, suspended: 0, detached: 0 };
  /** What `onError` threw, or anything else that no attempt should. */
  readonly #faults: unknown[] = [];

  constructor(settings: Settings, job: Job<Payload>, stop: AbortController) {
    this.#settings = settings;
    this.#job = job;
    this.#stop = stop;
    this.#carrier = new Carrier(settings);
  }

  async run(claim: Claim, concurrency: number): Promise<Worked> {
    const [carrier, { signal }] = [this.#carrier, this.#job];
    const carried = { ...this.#settings, carry: (it: Outgoing) => carrier.claim(it) };
    const free = () =>
      concurrency - [...this.#running.keys()].filter((it) => !carrier.aboard.has(it)).length;
    try {
      for (let answered = false; !signal.aborted; answered = true) {
        const limit = Math.min(free(), TASKS_PER_CLAIM);
        const holds = await claim(carried, limit, answered, signal);
        for (const hold of holds) this.#start(hold);
        if (holds.length === limit && free() >= 0) carrier.open();
        else carrier.close();
        while (free() <= 0) await new Promise<void>((wake) => (carrier.onFreeSlot = wake));
        // Handlers that end together then share a request.
        await nextTurn();
      }
    } catch (error) {
      const isStop = signal.aborted && error === signal.reason;
      if (!(error instanceof CompletedError || isStop)) throw error;
    } finally {
      carrier.close();
      await Promise.all(this.#running.values());
    }
    if (this.#faults.length > 0) throw this.#faults[0];
    const { completed, failed, lost } = this.#endings;
    return { completed, failed, lost };
  }

  #start(hold: Hold): void {
    const ended = this.#attempt(hold).catch((fault) => {
      this.#faults.push(fault);
      this.#stop.abort();
    });
    const freeSlot = () => {
      this.#running.delete(hold);
      this.#carrier.onFreeSlot();
    };
    this.#running.set(hold, ended.then(freeSlot));
  }

  async #attempt(hold: Hold): Promise<void> {
    hold.limitTo(Infinity);
    // Each handler starts in a turn of its own, so that one that blocks does not count for another.
    await nextTurn();
    const finishing = {
      ...this.#settings,
      // A result is worth resending for as long as its grant can last.
      retryForMs: Math.max(this.#settings.retryForMs, hold.grant.ttl_ms),
      carry: (it: Outgoing) => this.#carrier.ending(hold, it),
    };
    const ending = await attemptTask(this.#settings, finishing, hold, this.#job);
    this.#endings[ending]++;
  }
}

function log(error: unknown, task: Task): void {
  console.error(`The task "${task.name}" ${task.lost ? "was lost" : "failed"}:`, error);
}
