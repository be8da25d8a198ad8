/** SIGTERM and Ctrl-C, which would otherwise end the process with its handlers half done. */
const EXIT_CODES = { SIGINT: 130, SIGTERM: 143 };
const node = globalThis.process;
const workers = new Set();
let received;
/**
 * Runs a worker. A signal that the program does not listen for stops every worker, and takes its
 * usual effect when the last has finished. A second signal takes effect at once.
 */
export async function beforeTermination(stop, work) {
    if (!node?.prependListener)
        return work();
    if (received)
        stop.abort();
    else if (workers.size === 0) {
        for (const signal of Object.keys(EXIT_CODES))
            node.prependListener(signal, onSignal);
    }
    workers.add(stop);
    try {
        return await work();
    }
    finally {
        workers.delete(stop);
        if (workers.size === 0)
            stopListening();
        if (received) {
            // The caller must not go on as if its queue were drained.
            if (workers.size > 0)
                await new Promise(() => { });
            node.kill(node.pid, received);
            // The first process of a container is not ended by a signal's default effect.
            node.exit(EXIT_CODES[received] ?? 1);
        }
    }
}
function onSignal(signal) {
    stopListening();
    if (node?.listenerCount(signal))
        return;
    received = signal;
    for (const stop of workers)
        stop.abort();
}
function stopListening() {
    for (const signal of Object.keys(EXIT_CODES))
        node?.off(signal, onSignal);
}
