// A keep-alive HTTP/1.1 client on a raw socket. `fetch` costs about as much CPU as the servers being
// measured, and would compete with them for it.

import net from "node:net";

/** @typedef {{status: number, text: string}} Answer */

// workerd closes a connection that has idled for 5 s.
const REUSE_WITHIN_MS = 3000;
const GIVE_UP_MS = 70_000;

/**
 * The answer at the start of `data`, once all of it has come.
 * @param {string} data one character a byte
 * @returns {Answer | undefined}
 */
export function parseAnswer(data) {
  const start = data.indexOf("\r\n\r\n") + 4;
  if (start < 4) return undefined;
  const status = Number(data.slice(9, 12));
  const length = /\r\ncontent-length: *(\d+)/i.exec(data.slice(0, start))?.[1];
  if (length !== undefined) {
    return data.length < start + Number(length) ? undefined : { status, text: data.slice(start) };
  }
  let text = "";
  for (let at = start; ; ) {
    const chunk = data.indexOf("\r\n", at) + 2;
    const size = Number.parseInt(data.slice(at, chunk), 16);
    if (chunk < 2 || data.length < chunk + size + 2) return undefined;
    if (size === 0) return { status, text };
    text += data.slice(chunk, chunk + size);
    at = chunk + size + 2;
  }
}

/** One request at a time, in ASCII. */
export class Connection {
  #url;
  #headers;
  /** @type {net.Socket | undefined} */
  #socket;
  #usedAt = 0;
  /** @type {{resolve: (answer: Answer) => void, reject: (error: Error) => void} | undefined} */
  #pending;

  /** @param {{url: string, key?: string}} server */
  constructor({ url, key }) {
    this.#url = new URL(url);
    const authorization = key ? `authorization: Bearer ${key}\r\n` : "";
    this.#headers = `host: ${this.#url.host}\r\ncontent-type: application/json\r\n${authorization}`;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {string} [body]
   * @returns {Promise<Answer>}
   */
  send(method, path, body = "") {
    if (performance.now() - this.#usedAt > REUSE_WITHIN_MS) this.close();
    this.#usedAt = performance.now();
    this.#socket ??= this.#connect();
    const length = method === "GET" ? "" : `content-length: ${body.length}\r\n`;
    this.#socket.write(
      `${method} ${path} HTTP/1.1\r\n${this.#headers}${length}\r\n${body}`,
      "latin1",
    );
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject };
    });
  }

  /**
   * A GET, or with a body a POST, that must succeed.
   * @param {string} path
   * @param {object} [body]
   * @returns {Promise<any>}
   */
  async call(path, body) {
    const { status, text } = await this.send(body ? "POST" : "GET", path, JSON.stringify(body));
    if (status !== 200) throw new Error(`${path} answered ${status}: ${text}`);
    return JSON.parse(text);
  }

  close() {
    this.#socket?.destroy();
    this.#socket = undefined;
  }

  #connect() {
    const socket = net.connect({ host: this.#url.hostname, port: +this.#url.port, noDelay: true });
    let data = "";
    let failure = new Error(`${this.#url.host} closed the connection`);
    socket.setTimeout(GIVE_UP_MS, () => socket.destroy(new Error(`${this.#url.host} is silent`)));
    socket.on("data", (/** @type {Buffer} */ bytes) => {
      data += bytes.toString("latin1");
      const answer = parseAnswer(data);
      if (!answer) return;
      data = "";
      this.#pending?.resolve(answer);
    });
    socket.on("error", (error) => {
      failure = error;
    });
    socket.on("close", () => {
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#pending?.reject(failure);
    });
    return socket;
  }
}
