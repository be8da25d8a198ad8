/** Monotonic milliseconds. */
export function now() {
    return performance.now();
}
export function sleep(ms, signal) {
    return new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const abort = () => {
            clearTimeout(timer);
            reject(signal?.reason);
        };
        const timer = setTimeout(() => {
            signal?.removeEventListener("abort", abort);
            resolve();
        }, Math.ceil(ms));
        signal?.addEventListener("abort", abort, { once: true });
    });
}
/** Pauses after a wait that ended at once, so that calling again is never a busy loop. */
export async function breathe(started, signal) {
    if (now() - started < 1000)
        await sleep(50 + Math.random() * 200, signal);
}
