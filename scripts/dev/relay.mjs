// `wrangler dev` never tells a Worker that a caller has hung up, so a waiter that had gone would
// stay in the queue and be granted the lease. `npm start` therefore listens through this relay.
// It passes bytes as they are, gives an id to each request that can wait, and reports a
// hang-up to worker.mjs, which raises `request.signal` as Cloudflare does.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { HUNG_UP, REQUEST_ID } from "./headers.mjs";

/** No JSON body can hold this text, so a chunk that starts with it starts a request. */
const CAN_WAIT = /^POST \/(v1\/acquire|v1\/claim|mcp) HTTP\/1\.[01]\r\n/;
const FINAL_ANSWER = /^HTTP\/1\.[01] [2-5]/;

/**
 * @param {string} host
 * @param {number} port
 * @param {URL} target wrangler's own address
 */
export async function startRelay(host, port, target) {
  const options = { allowHalfOpen: true, noDelay: true };
  const server = net.createServer(options, (caller) => {
    const wrangler = net.connect({ ...options, host: target.hostname, port: Number(target.port) });
    join(caller, wrangler, (id) => {
      // This fails only when wrangler is stopping, and the waiter with it.
      const report = fetch(new URL("/healthz", target), { headers: { [HUNG_UP]: id } });
      report.catch(() => {});
    });
  });
  await once(server.listen(port, host), "listening");
  return server;
}

/**
 * @param {net.Socket} caller
 * @param {net.Socket} wrangler
 * @param {(id: string) => void} reportHangUp
 */
function join(caller, wrangler, reportHangUp) {
  /** @type {string | undefined} The request that may be waiting. */
  let pending;
  const hungUp = () => {
    if (pending) reportHangUp(pending);
    pending = undefined;
  };

  caller.on("data", (/** @type {Buffer} */ chunk) => {
    const line = chunk.toString("latin1", 0, 32).match(CAN_WAIT)?.[0];
    if (line) {
      pending = randomUUID();
      const head = Buffer.from(`${line}${REQUEST_ID}: ${pending}\r\n`);
      chunk = Buffer.concat([head, chunk.subarray(line.length)]);
    }
    // Once wrangler has answered and closed, the rest of a refused body is read and dropped.
    if (wrangler.writable && !wrangler.write(chunk)) caller.pause();
  });
  wrangler.on("drain", () => caller.resume());
  caller.on("end", () => wrangler.end()).on("end", hungUp);
  caller.on("close", () => wrangler.destroy()).on("close", hungUp);

  wrangler.on("data", (/** @type {Buffer} */ chunk) => {
    if (FINAL_ANSWER.test(chunk.toString("latin1", 0, 10))) pending = undefined;
  });
  wrangler.pipe(caller);
  wrangler.on("close", () => caller.resume().end());
  // An error closes its socket, which is handled above.
  for (const socket of [caller, wrangler]) socket.on("error", () => {});
}
