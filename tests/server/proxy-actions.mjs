// What the proxy can do to one exchange.
import { Agent, request as httpRequest } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

/**
 * @typedef {import("node:http").IncomingHttpHeaders} Headers
 * @typedef {{method: string, path: string, headers: Headers, body: Buffer}} Request
 * @typedef {{status: number, headers: Headers, body: Buffer | string}} Answer
 *
 * @typedef {object} Exchange
 * @property {import("./proxy-plan.mjs").Rule} rule
 * @property {Request} request
 * @property {Upstream} upstream
 * @property {(whileClientWaits?: boolean) => Promise<Answer>} send
 * @property {(answer: Answer) => void} reply
 * @property {Promise<unknown>} opened settles at the next `open` or `reset`
 * @property {() => void} cut closes the client's connection
 */

/** A kept answer is only for the resend that follows it, not for a like request much later. */
const KEPT_MS = 5000;

/** @param {Headers} headers */
function endToEnd(headers) {
  const hopByHop = ["connection", "keep-alive", "transfer-encoding", "expect"];
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !hopByHop.includes(name)));
}

/** @param {Request} request */
const identity = ({ method, path, headers, body }) =>
  JSON.stringify([method, path, headers, body.toString()]);

/** The server behind the proxy. */
export class Upstream {
  // workerd closes a connection after 5 idle seconds, so they are given up well before.
  #agent = new Agent({ keepAlive: true, timeout: 2000 });
  /** @type {Map<string, Answer>} */
  #kept = new Map();

  /** @param {string} target */
  constructor(target) {
    const { protocol, hostname, port } = new URL(target);
    if (protocol !== "http:" || !["127.0.0.1", "localhost"].includes(hostname)) {
      throw new Error(`The proxy only forwards to http on loopback, not to ${target}`);
    }
    this.address = { hostname, port };
  }

  /**
   * @param {Request} request
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answer>}
   */
  async send({ method, path, headers, body }, signal) {
    const options = { ...this.address, agent: this.#agent, method, path, signal };
    /** @type {import("node:http").IncomingMessage} */
    const answer = await new Promise((resolve, reject) => {
      httpRequest({ ...options, headers: endToEnd(headers) }, resolve)
        .on("error", reject)
        .end(body);
    });
    const status = answer.statusCode ?? 502;
    return { status, headers: endToEnd(answer.headers), body: await buffer(answer) };
  }

  /** @type {(request: Request, answer: Answer) => void} */
  keep(request, answer) {
    const key = identity(request);
    this.#kept.set(key, answer);
    sleep(KEPT_MS).then(() => this.#kept.get(key) === answer && this.#kept.delete(key));
  }

  /** @param {Request} request */
  hasKept(request) {
    return this.#kept.size > 0 && this.#kept.has(identity(request));
  }

  /** @param {Request} request */
  takeKept(request) {
    const answer = this.#kept.get(identity(request));
    if (!answer) throw new Error("No answer was kept for this request");
    this.#kept.delete(identity(request));
    return answer;
  }

  close() {
    this.#agent.destroy();
  }
}

/** @param {number | undefined} ms */
const sleep = (ms) => setTimeout(ms, undefined, { ref: false });

/** @type {Record<string, (exchange: Exchange) => unknown>} */
export const ACTIONS = {
  pass: async ({ send, reply }) => reply(await send(true)),
  hang() {},
  answer({ rule: { status = 503, headers, body = "" }, reply }) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    reply({ status, headers: { "content-type": "application/json", ...headers }, body: text });
  },
  drop_request: ({ cut }) => cut(),
  async drop_answer({ send, cut }) {
    await send();
    cut();
  },
  async delay_request({ rule, send, reply }) {
    await sleep(rule.ms);
    reply(await send());
  },
  async delay_answer({ rule, send, reply }) {
    const answer = await send();
    await sleep(rule.ms);
    reply(answer);
  },
  async hold_answer({ opened, send, reply }) {
    const answer = await send();
    await opened;
    reply(answer);
  },
  async late_request({ rule, send, cut }) {
    cut();
    await sleep(rule.ms);
    await send();
  },
  async repeat_request({ send, reply }) {
    await send();
    reply(await send());
  },
  async echo_request({ rule, request, upstream, send, reply }) {
    reply(await send());
    await sleep(rule.ms);
    await upstream.send(request);
  },
  async repeat_answer({ request, upstream, send, cut }) {
    upstream.keep(request, await send());
    cut();
  },
  // A gateway that waits `ms` for an answer, then gives `status`, or with none drops the connection.
  async time_out({ rule: { ms, status }, send, reply, cut }) {
    const answer = await Promise.race([send(), sleep(ms)]);
    if (answer) reply(answer);
    else if (status) reply({ status, headers: { "retry-after": "60" }, body: "<h1>Timeout</h1>" });
    else cut();
  },
  // Has the server end a wait after `ms`, so that a test need not sit through all of it.
  async shorten_wait({ rule, request, upstream, reply }) {
    const shorten = (/** @type {string} */ text) =>
      text.replace(/(wait_ms"?[:=])\d+/, `$1${rule.ms}`);
    const body = Buffer.from(shorten(request.body.toString()));
    const headers = { ...request.headers, "content-length": String(body.length) };
    reply(await upstream.send({ ...request, path: shorten(request.path), headers, body }));
  },
  // The second half of repeat_answer.
  kept_answer: ({ request, upstream, reply }) => reply(upstream.takeKept(request)),
};
