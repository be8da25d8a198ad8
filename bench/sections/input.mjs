// Refusing outsized input, against accepting a body near the limit.

import { once } from "node:events";
import net from "node:net";
import { Connection, parseAnswer } from "../lib/connection.mjs";
import { interleave, ratios, sum } from "../lib/load.mjs";
import { judge, megabytes, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

const HUGE = 100e6;
const PIECE = "x".repeat(50_000);
const LEVELS = 100_000;
const LEGAL = 899 * 1024;
const MOST_LOST = 20;
const REQUESTS = [
  { name: "A write of 899 KiB", status: 200, value: `"${"x".repeat(LEGAL)}"` },
  { name: "100 MB with `Content-Length`", status: 413 },
  { name: "100 MB, chunked", status: 413, chunked: true },
  {
    name: "100,000 levels of nesting",
    status: 400,
    value: "[".repeat(LEVELS) + "]".repeat(LEVELS),
  },
];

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
 * A trial for each request, giving its time and how often it had to be repeated. The server hangs up
 * after refusing, and a sender that writes at that moment loses the answer.
 * @param {{url: string, key: string}} server
 */
async function trialsOn(server) {
  const connection = new Connection(server);
  const grant = JSON.stringify(await acquire(connection, freshName("input"))).slice(1, -1);
  let seq = 0;
  const write = async (/** @type {string} */ value) => {
    const body = `{${grant},"seq":${++seq},"set":{"key":${value}}}`;
    return (await connection.send("POST", "/v1/write", body)).status;
  };
  return REQUESTS.map(({ name, status, value, chunked = false }) => async () => {
    for (let lost = 0; ; lost++) {
      const start = performance.now();
      try {
        const got = await (value ? write(value) : sendHuge(server, chunked));
        if (got !== status) throw new Error(`${name} got ${got}, not ${status}.`);
        return { ms: performance.now() - start, lost };
      } catch (error) {
        const { code } = /** @type {NodeJS.ErrnoException} */ (error);
        if (lost === MOST_LOST || (code !== "EPIPE" && code !== "ECONNRESET")) throw error;
      }
    }
  });
}

/**
 * Wasm memory after legal writes, and then after refusals too.
 * @param {import("../lib/servers.mjs").Fencepost} server started with the probe
 * @param {number} rounds
 */
async function memoryAround(server, rounds) {
  const [legal, ...outsized] = await trialsOn(server);
  const readings = [];
  for (const trials of [[legal], outsized]) {
    await interleave(trials, rounds);
    readings.push((await server.probe("/memory")).wasm_bytes);
  }
  return readings;
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const rounds = quick ? 5 : 21;
  const results = await interleave(await trialsOn(await servers.fencepost()), rounds);
  const [before, after] = await memoryAround(await servers.fencepost({ probe: true }), rounds);

  const latencies = results.map((samples) => samples.map(({ ms }) => ms));
  const refusals = REQUESTS.slice(1).map(({ name }, index) => {
    const measure = `Refusing ${name}, against accepting 899 KiB`;
    return judge(measure, ratios(latencies[index + 1], latencies[0]), "at most", 1);
  });
  const rows = REQUESTS.map(({ name, status }, index) => [
    name,
    String(status),
    spread(latencies[index]),
    String(sum(results[index].map(({ lost }) => lost))),
  ]);
  return {
    verdicts: [
      ...refusals,
      {
        measure: "Growth of Wasm memory over these refusals",
        figure: `${megabytes(after - before)}, from ${megabytes(before)}`,
        target: "flat: under one legal body",
        met: after - before < LEGAL,
      },
    ],
    details: [table(["Request", "Status", "Time to the answer, ms", "Answers lost"], rows)],
  };
}
