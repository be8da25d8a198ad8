/** One attempt at a task: running its handler, and recording how that ended. */
import { briefly } from "./acquire.js";
import { post } from "./call.js";
import { describe } from "./describing.js";
import { letGo } from "./ending.js";
import { FencepostError, RefusedError } from "./errors.js";
import { Lease } from "./lease.js";
import { RESULT } from "./queues.js";
import { Task } from "./task.js";
import { now } from "./time.js";
/** The worker ends the task. If a scope released it, the attempt would be repeated for ever. */
class WorkersTask extends Task {
    async [Symbol.asyncDispose]() { }
}
/** Calls the handler at once. The ending is sent with the settings `finishing`. */
export async function attemptTask(settings, finishing, hold, job) {
    const task = new WorkersTask(settings, hold);
    const lease = new Lease(finishing, hold);
    let outcome = task.live && !job.signal.aborted ? await run(task, hold, job) : undefined;
    if (!outcome || ("error" in outcome && isStop(outcome.error, job.signal))) {
        await letGo(settings, [hold]);
    }
    else {
        if ("result" in outcome && task.live)
            outcome = await store(lease, outcome.result);
        if ("error" in outcome && !task.lost && !isSuspension(outcome.error, hold)) {
            await lease.fail(describe(outcome.error), { final: outcome.final }).catch(() => { });
            job.onError(outcome.error, task);
        }
        // Past its deadline here, the grant may still be live there, and can then be told the cause.
        if (task.lost && ["max_hold", "deadline_passed"].includes(task.lost.code)) {
            const error = describe(task.lost);
            await briefly(settings, post("/v1/fail", { ...hold.credentials, error }));
        }
    }
    const ending = hold.endedAs ?? "lost";
    const cause = task.lost ?? new Error("The service did not record how the attempt ended.");
    // A release would use no attempt, so a task that is lost each time would come back for ever.
    task.detach();
    if (ending === "lost")
        job.onError(cause, task);
    return ending;
}
/** A handler that outlasts `maxHoldMs` is left behind, with its task's signal fired. */
function run(task, hold, job) {
    hold.limitTo(job.maxHoldMs);
    return new Promise((resolve) => {
        let timer;
        const end = (outcome) => {
            clearTimeout(timer);
            // The time that it takes to record the outcome is not the handler's.
            if (task.live)
                hold.limitTo(Infinity);
            resolve(outcome);
        };
        const watch = () => {
            if (now() >= hold.limit)
                end({ result: undefined });
            else
                timer = setTimeout(watch, Math.min(hold.limit - now(), 1000));
        };
        if (hold.limit < Infinity)
            watch();
        (async () => job.handler(task))().then((result) => end({ result }), (error) => end({ error, final: mustRepeat(error) }));
    });
}
/** Completes the task. A result that can never be stored is a final failure. */
async function store(lease, result) {
    try {
        if (result === undefined || result === null)
            await lease.complete();
        else
            await lease.write({ [RESULT]: result }, { then: "complete" });
    }
    catch (error) {
        if (!(error instanceof FencepostError))
            return { error, final: true };
        const final = ["too_large", "invalid_request"].includes(error.code);
        if (error instanceof RefusedError)
            return { error, final };
    }
    return { result };
}
function mustRepeat(error) {
    return error instanceof RefusedError && ["too_large", "bad_value"].includes(error.code);
}
/** Whether the task was suspended inside a step, and this error only unwound the handler. */
function isSuspension(error, hold) {
    return hold.endedAs === "suspended" && error === hold.over;
}
/** Whether the handler gave up because it was told of the worker's stop. */
function isStop(error, signal) {
    return signal.aborted && [error, Object(error).cause].includes(signal.reason);
}
