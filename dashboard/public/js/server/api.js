import { parseAnswer } from "./json.js";
import { wordsFor } from "./wording.js";

/** @import { Lease, Queue, Task } from "../types.js" */

const TIMEOUT_MS = 20_000;
const DOUBT = " The request may or may not have taken effect.";

/** A request that did not succeed, with a message for the person at the screen. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {{status?: number, code?: string, retryAfterMs?: number}} [answer] absent if Fencepost did not answer
   */
  constructor(message, { status = 0, code = "", retryAfterMs = 0 } = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }

  /** Whether the fault lies with this one request, and not with the key or the server. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500 && ![401, 429].includes(this.status);
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {Response} response
 * @param {string} text
 * @param {string} doubt what to add if the outcome is unknown
 */
function readAnswer(response, text, doubt) {
  const { ok, status, headers } = response;
  let body;
  try {
    body = parseAnswer(text);
  } catch {
    body = null;
  }
  if (ok && body) return body;
  if (typeof body?.code !== "string") {
    throw new ApiError(
      `Something other than Fencepost answered (HTTP ${status}). Check the Worker and any proxy in front of it.${doubt}`,
    );
  }
  const message = `${wordsFor(body)}${body.code === "unavailable" ? doubt : ""}`;
  const retryAfterMs = 1000 * (Number(headers.get("retry-after")) || 0);
  throw new ApiError(message, { status, code: body.code, retryAfterMs });
}

/** The HTTP API of the server that served this page, under one key. */
export class Api {
  #key;
  #closing = new AbortController();

  /**
   * @param {string} key
   * @param {string[]} [prefixes] those that the key reaches
   */
  constructor(key, prefixes = []) {
    if (!/^[ -~]+$/.test(key)) {
      throw new ApiError(
        "That is not a key: it holds characters that a request header cannot carry.",
      );
    }
    this.#key = key;
    /** @type {(name: string) => boolean} whether the key reaches a name */
    this.covers = (name) => prefixes.some((prefix) => name.startsWith(prefix));
  }

  /**
   * @param {string} path
   * @param {Record<string, string | number>} [query] empty strings are left out
   * @param {AbortSignal} [signal]
   * @param {number} [timeoutMs]
   */
  get(path, query = {}, signal = undefined, timeoutMs = TIMEOUT_MS) {
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) {
      if (value !== "") search.set(name, String(value));
    }
    return this.#request(search.size ? `${path}?${search}` : path, { signal, timeoutMs });
  }

  /**
   * As `get`, with null for what is not found.
   * @param {string} path
   * @param {Record<string, string | number>} query
   * @param {AbortSignal} signal
   */
  async find(path, query, signal) {
    try {
      return await this.get(path, query, signal);
    } catch (error) {
      if (error instanceof ApiError && error.code === "not_found") return null;
      throw error;
    }
  }

  /**
   * @param {string} name
   * @param {AbortSignal} signal
   */
  async queue(name, signal) {
    /** @type {{queues: Queue[]}} */
    const { queues } = await this.get("/v1/queues", { prefix: name, limit: 1 }, signal);
    return queues.find(({ queue }) => queue === name) ?? null;
  }

  /**
   * @param {string} queue
   * @param {string} id
   * @param {AbortSignal} signal
   * @returns {Promise<Task | null>}
   */
  async task(queue, id, signal) {
    return (await this.find("/v1/tasks", { queue, id }, signal))?.tasks[0] ?? null;
  }

  /**
   * Reads leases by name in one request, leaving out those that are not on record.
   * @param {string[]} names
   * @param {AbortSignal} signal
   * @returns {Promise<Lease[]>}
   */
  async leases(names, signal) {
    if (names.length === 0) return [];
    const body = { ops: names.map((lease) => ({ op: "lease", lease })) };
    /** @type {{results: {status: number, body: any}[]}} */
    const { results } = await this.#request("/v1/batch", { method: "POST", body, signal });
    const failed = results.find(({ status }) => status !== 200 && status !== 404);
    if (failed) throw new ApiError(wordsFor(failed.body), failed.body);
    return results.filter(({ status }) => status === 200).map(({ body }) => body);
  }

  /**
   * @param {string} path
   * @param {object} body
   */
  post(path, body) {
    return this.#request(path, { method: "POST", body, doubt: DOUBT });
  }

  /** @param {string} path */
  delete(path) {
    return this.#request(path, { method: "DELETE", doubt: DOUBT });
  }

  /** Fails the requests under way, so that no answer reaches the screen after signing out. */
  close() {
    this.#closing.abort();
  }

  /**
   * @param {string} url
   * @param {{method?: string, body?: object, doubt?: string, signal?: AbortSignal, timeoutMs?: number}} request
   * @returns {Promise<any>}
   */
  async #request(url, { method, body, doubt = "", signal, timeoutMs = TIMEOUT_MS }) {
    const timeout = AbortSignal.timeout(timeoutMs);
    const wanted = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
    let response;
    let text;
    try {
      response = await fetch(url, {
        method,
        body: JSON.stringify(body),
        cache: "no-store",
        headers: { authorization: `Bearer ${this.#key}` },
        signal: AbortSignal.any([wanted, timeout]),
      });
      text = await response.text();
    } catch {
      const cause = timeout.aborted
        ? `did not answer in ${timeoutMs / 1000} s`
        : "cannot be reached";
      throw new ApiError(`The server at ${location.host} ${cause}.${doubt}`);
    }
    wanted.throwIfAborted();
    return readAnswer(response, text, doubt);
  }
}
