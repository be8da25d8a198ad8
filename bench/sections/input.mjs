// Refusing outsized input, against accepting a body near the limit.

import { once } from "node:events";
import net from "node:net";
import { Connection, parseAnswer } from "../lib/connection.mjs";
import { interleave, ratios, timed } from "../lib/load.mjs";
import { judge, megabytes, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

const HUGE = 100e6;
const PIECE = "x".repeat(50_000);
const LEVELS = 100_000;

/**
 * Sends a huge body until the server answers.
 * @param {{url: string, key: string}} server
 * @param {boolean} chunked
 * @returns {Promise<number>} the answer's status
 */
async function sendHuge({ url, key }, chunked) {
  const { host, hostname, port } = new URL(url);
  const socket = net.connect({ host: hostname, port: Number(port) });
  await once(socket, "connect");
  const framing = chunked ? "transfer-encoding: chunked" : `content-length: ${HUGE}`;
  const piece = Buffer.from(chunked ? `${PIECE.length.toString(16)}\r\n${PIECE}\r\n` : PIECE);
  socket.write(
    `POST /v1/write HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${key}\r\n${framing}\r\n\r\n`,
  );
  let left = HUGE / PIECE.length;
  // One piece a turn of the event loop, so that the answer is seen as soon as it comes.
  const pump = () => {
    if (socket.destroyed) return;
    if (left-- > 0) socket.write(piece, () => setImmediate(pump));
    else if (chunked) socket.write("0\r\n\r\n");
  };
  pump();
  let data = "";
  for await (const bytes of socket) {
    data += bytes.toString("latin1");
    const answer = parseAnswer(data);
    if (answer) return answer.status;
  }
  throw new Error("The server closed the connection without an answer.");
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const server = await servers.fencepost({ probe: true });
  const connection = new Connection(server);
  const grant = JSON.stringify(await acquire(connection, freshName("input"))).slice(1, -1);
  let seq = 0;
  const write = async (/** @type {string} */ value) => {
    const body = `{${grant},"seq":${++seq},"set":{"key":${value}}}`;
    return (await connection.send("POST", "/v1/write", body)).status;
  };
  const large = `"${"x".repeat(899 * 1024)}"`;
  const deep = "[".repeat(LEVELS) + "]".repeat(LEVELS);
  /** @type {[string, number, () => Promise<number>][]} */
  const requests = [
    ["A write of 899 KiB", 200, () => write(large)],
    ["100 MB with `Content-Length`", 413, () => sendHuge(server, false)],
    ["100 MB, chunked", 413, () => sendHuge(server, true)],
    ["100,000 levels of nesting", 400, () => write(deep)],
  ];
  const trials = requests.map(
    ([name, expected, send]) =>
      () =>
        timed(async () => {
          const status = await send();
          if (status !== expected) throw new Error(`${name} got ${status}, not ${expected}.`);
        }),
  );
  const wasmBytes = async () => (await server.probe("/memory")).wasm_bytes;

  await interleave(trials.slice(0, 1), 3);
  const before = await wasmBytes();
  const results = await interleave(trials, quick ? 5 : 21);
  const growth = (await wasmBytes()) - before;

  const refusals = requests.slice(1).map(([name], index) => {
    const measure = `Refusing ${name}, against accepting 899 KiB`;
    return judge(measure, ratios(results[index + 1], results[0]), "at most", 1);
  });
  const rows = requests.map(([name, status], i) => [name, String(status), spread(results[i])]);
  return {
    verdicts: [
      ...refusals,
      {
        measure: `Growth of Wasm memory over ${3 * results[0].length} refusals`,
        figure: `${megabytes(growth)}, from ${megabytes(before)}`,
        target: "flat: under one legal body",
        met: growth < large.length,
      },
    ],
    details: [table(["Request", "Status", "Time to the answer, ms"], rows)],
  };
}
