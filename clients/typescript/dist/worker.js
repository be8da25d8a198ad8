/** A queue's worker: it claims a task for each free slot, and counts how the attempts end. */
import { Carrier } from "./carrier.js";
import { CompletedError } from "./errors.js";
import { attemptTask } from "./handling.js";
import { beforeTermination } from "./termination.js";
import { nextTurn } from "./time.js";
import { TASKS_PER_CLAIM } from "./wire.js";
export async function work(settings, claim, handler, { concurrency = 1, maxHoldMs = Infinity, onError = log, signal: given }) {
    if (!(Number.isInteger(concurrency) && concurrency >= 1)) {
        throw new RangeError(`concurrency must be 1 or more, not ${concurrency}`);
    }
    if (typeof handler !== "function")
        throw new TypeError("The handler must be a function.");
    const stop = new AbortController();
    const signal = given ? AbortSignal.any([given, stop.signal]) : stop.signal;
    const worker = new Worker(settings, { handler, onError, maxHoldMs, signal }, stop);
    return beforeTermination(stop, () => worker.run(claim, concurrency));
}
class Worker {
    #settings;
    #job;
    #stop;
    #carrier;
    #running = new Map();
    #endings = { completed: 0, failed: 0, lost: 0, released: 0, suspended: 0, detached: 0 };
    /** What `onError` threw, or anything else that no attempt should. */
    #faults = [];
    constructor(settings, job, stop) {
        this.#settings = settings;
        this.#job = job;
        this.#stop = stop;
        this.#carrier = new Carrier(settings);
    }
    async run(claim, concurrency) {
        const [carrier, { signal }] = [this.#carrier, this.#job];
        const carried = { ...this.#settings, carry: (it) => carrier.claim(it) };
        const free = () => concurrency - [...this.#running.keys()].filter((it) => !carrier.aboard.has(it)).length;
        try {
            for (let answered = false; !signal.aborted; answered = true) {
                const limit = Math.min(free(), TASKS_PER_CLAIM);
                const holds = await claim(carried, limit, answered, signal);
                for (const hold of holds)
                    this.#start(hold);
                if (holds.length === limit && free() >= 0)
                    carrier.open();
                else
                    carrier.close();
                while (free() <= 0)
                    await new Promise((wake) => (carrier.onFreeSlot = wake));
                // Handlers that end together then share a request.
                await nextTurn();
            }
        }
        catch (error) {
            const isStop = signal.aborted && error === signal.reason;
            if (!(error instanceof CompletedError || isStop))
                throw error;
        }
        finally {
            carrier.close();
            await Promise.all(this.#running.values());
        }
        if (this.#faults.length > 0)
            throw this.#faults[0];
        const { completed, failed, lost } = this.#endings;
        return { completed, failed, lost };
    }
    #start(hold) {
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
    async #attempt(hold) {
        hold.limitTo(Infinity);
        // Each handler starts in a turn of its own, so that one that blocks does not count for another.
        await nextTurn();
        const finishing = {
            ...this.#settings,
            // A result is worth resending for as long as its grant can last.
            retryForMs: Math.max(this.#settings.retryForMs, hold.grant.ttl_ms),
            carry: (it) => this.#carrier.ending(hold, it),
        };
        const ending = await attemptTask(this.#settings, finishing, hold, this.#job);
        this.#endings[ending]++;
    }
}
function log(error, task) {
    console.error(`The task "${task.name}" ${task.lost ? "was lost" : "failed"}:`, error);
}
