/**
 * Renewal while the event loop is blocked, on Node. The loop keeps telling a second thread, "Unless
 * you hear from me, send this." That thread decides nothing: its answers are read here, and always
 * before a grant is given up as lost.
 */
import { document } from "./call.js";
import { deadlineOf } from "./hold.js";
import { belongs } from "./matching.js";
import { now } from "./time.js";
// Text, because a bundler would move a file or rewrite a function.
const THREAD = `
const builtin = process.getBuiltinModule;
const port = builtin("worker_threads").workerData;
const timers = new Map();
const clocks = () => [Number(process.hrtime.bigint()) / 1e6, Date.now()];

port.on("message", (orders) => orders.forEach(follow));

function follow({ id, url, body, headers, proxyEnv, afterMs, everyMs, forMs }) {
  clearTimeout(timers.get(id));
  if (!url) return timers.delete(id);
  const until = Date.now() + forMs;
  const renew = () => {
    if (Date.now() >= until) return;
    timers.set(id, setTimeout(renew, everyMs));
    const [http, sent] = [builtin(new URL(url).protocol.slice(0, -1)), clocks()];
    const agent = new http.Agent({ proxyEnv });
    const options = { method: "POST", headers, agent, signal: AbortSignal.timeout(15000) };
    const answered = async (head) => {
      const text = await builtin("stream/consumers").text(head).catch(() => "");
      if (head.statusCode === 200) port.postMessage({ id, sent, text });
    };
    http.request(url, options, answered).on("error", () => {}).end(body);
  };
  timers.set(id, setTimeout(renew, afterMs));
}`;
const node = globalThis.process;
const covered = new Map();
const orders = [];
let lastId = 0;
/** Null where there can be no second thread, as in a Worker. */
let port;
export function standInFor(settings, hold) {
    if (!settings.agent)
        return undefined;
    if (port === undefined)
        port = startThread();
    if (!port)
        return undefined;
    const [id, thread, { ttl_ms }] = [++lastId, port, hold.grant];
    const renewal = {
        id,
        url: `${settings.url}/v1/renew`,
        body: JSON.stringify(hold.credentials),
        headers: { authorization: `Bearer ${settings.key}`, "content-type": "application/json" },
        proxyEnv: settings.agent.proxyEnv,
        everyMs: ttl_ms / 6,
    };
    covered.set(id, hold);
    return {
        brief(atOnce = false) {
            // The loop's own renewal is due earlier, and it calls again sooner than the shortest pause.
            const afterMs = Math.max(hold.deadline - ttl_ms / 2 - now(), Math.min(ttl_ms / 4, 1000));
            if (covered.has(id))
                order(thread, { ...renewal, afterMs, forMs: hold.limit - now() }, atOnce);
        },
        collect: () => collect(thread),
        dismiss() {
            if (covered.delete(id))
                order(thread, { id }, hold.endedAs === "detached");
        },
    };
}
/**
 * Each message wakes the thread, so the orders for the tasks of one answer share one. It leaves before
 * any caller that awaits them goes on, or `atOnce` where the caller could block without an `await`.
 */
function order(thread, what, atOnce) {
    const send = () => orders.length > 0 && thread.postMessage(orders.splice(0));
    orders.push(what);
    if (atOnce)
        send();
    else if (orders.length === 1)
        queueMicrotask(send);
}
function startThread() {
    if (globalThis.navigator?.userAgent === "Cloudflare-Workers")
        return null;
    try {
        const { Worker, MessageChannel } = node.getBuiltinModule("worker_threads");
        const { port1, port2 } = new MessageChannel();
        const options = { eval: true, execArgv: [], env: {}, workerData: port2, transferList: [port2] };
        const thread = new Worker(THREAD, options);
        thread.on("error", () => (port = null));
        thread.unref();
        return port1;
    }
    catch {
        return null;
    }
}
function collect(thread) {
    const { receiveMessageOnPort } = node.getBuiltinModule("worker_threads");
    for (let next = receiveMessageOnPort(thread); next; next = receiveMessageOnPort(thread)) {
        const { id, sent, text } = next.message;
        const [hold, answer] = [covered.get(id), document(text)];
        if (!(hold && answer && belongs("renew", hold.credentials, 200, answer)))
            continue;
        // Only the wall clock counts the machine's sleep, and only the other cannot be set back.
        const age = Math.max(Number(node.hrtime.bigint()) / 1e6 - sent[0], Date.now() - sent[1]);
        hold.deadline = Math.max(hold.deadline, deadlineOf(now() - age, Number(answer.remaining_ms) || 0));
    }
}
