// One life of a workerd process.
import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe } from "node:diagnostics_channel";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";

// Miniflare does not hand out its child, which `kill` needs in order to pick the signal and moment.
/** @type {AsyncLocalStorage<import("node:child_process").ChildProcess[]>} */
const spawned = new AsyncLocalStorage();
subscribe("child_process", (/** @type {any} */ event) => spawned.getStore()?.push(event.process));

/**
 * @param {any[]} workers Miniflare's options for each
 * @param {string} storage
 * @param {(line: {level: string, message: string}) => void} log
 */
export async function startWorkerd(workers, storage, log) {
  /** @type {import("node:child_process").ChildProcess[]} */
  const children = [];
  const options = convertV4MiniflareOptions({
    host: "127.0.0.1",
    port: 0,
    cf: false,
    resourcePersistencePath: storage,
    handleStructuredLogs: log,
    workers,
  });
  const miniflare = spawned.run(children, () => new Miniflare(options));
  try {
    const urls = await Promise.all(workers.map(({ name }) => miniflare.unsafeGetDirectURL(name)));
    const child = children.at(-1);
    if (!child) throw new Error("Miniflare started workerd out of sight");
    return {
      urls,
      pid: child.pid,
      async kill() {
        child.kill("SIGKILL");
        await miniflare.dispose();
      },
    };
  } catch (error) {
    await miniflare.dispose().catch(() => {});
    throw error;
  }
}
