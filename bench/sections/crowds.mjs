// What crowds and floods cost everybody else.

import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "../lib/connection.mjs";
import { column, drive, interleave, ratios, times } from "../lib/load.mjs";
import { queueUp } from "../lib/queue.mjs";
import { judge, number, spread, table } from "../lib/report.mjs";
import { acquire, cpuMs, freshName, PREFIX } from "../lib/servers.mjs";
import { fencepostWriter } from "../lib/writers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */
/** @import { Fencepost } from "../lib/servers.mjs" */

const FLOODERS = 128;
const TTL_MS = 10_000;

/**
 * Has clients ask again and again, waiting as a 429 tells them to, for as long as `meanwhile` runs.
 * @template T
 * @param {(() => Promise<{status: number}>)[]} clients
 * @param {() => Promise<T>} meanwhile
 */
async function amid(clients, meanwhile) {
  let isOver = false;
  const counts = { served: 0, shed: 0 };
  const asking = clients.map(async (ask) => {
    while (!isOver) {
      const { status } = await ask();
      if (status !== 200 && status !== 429) throw new Error(`The crowd was answered ${status}.`);
      counts[status === 200 ? "served" : "shed"] += 1;
      if (status === 429) await sleep(1000);
    }
  });
  const result = await meanwhile();
  isOver = true;
  await Promise.all(asking);
  return { result, ...counts };
}

/**
 * The share of a core that an idle queue takes, and its hand-overs a second.
 * @param {Fencepost} server
 * @param {number} length
 */
async function queueOf(server, length) {
  const queue = await queueUp(server, length);
  const [before, idleMs] = [cpuMs(server), 8400];
  await sleep(idleMs);
  const idle = (cpuMs(server) - before) / idleMs;
  const rates = [];
  while (rates.length < 5) {
    const start = performance.now();
    for (let turn = 0; turn < 4; turn++) await queue.passOn();
    rates.push(4000 / (performance.now() - start));
  }
  queue.disband();
  return { idle, rates };
}

/**
 * One writer's rate, alone and while 300 others watch its prefix.
 * @param {Fencepost} server
 */
async function watched(server) {
  const writer = await fencepostWriter(server);
  const watchers = times(300, () => {
    const connection = new Connection(server);
    let after = "now";
    return async () => {
      const path = `/v1/events?prefix=${PREFIX}&after=${after}&wait_ms=500`;
      const answer = await connection.send("GET", path);
      after = /"next":"(.*?)"/.exec(answer.text)?.[1] ?? after;
      return answer;
    };
  });
  const write = () => drive([writer], 2000);
  const rounds = await interleave([write, async () => (await amid(watchers, write)).result], 3);
  return ratios(column(rounds[1], "perSecond"), column(rounds[0], "perSecond"));
}

/**
 * Renews a lease as the clients do, every third of its TTL, while another key floods the service.
 * @param {Fencepost} server
 * @param {(connection: Connection, serial: number) => Promise<{status: number}>} request
 */
async function flooded(server, request) {
  const bystander = new Connection({ ...server, key: server.rootKey });
  const grant = await acquire(bystander, freshName("bystander"), { ttl_ms: TTL_MS });
  let serial = 0;
  const flood = times(FLOODERS, () => new Connection(server)).map(
    (it) => () => request(it, ++serial),
  );
  return amid(flood, async () => {
    const latencies = [];
    while (latencies.length < 4) {
      await sleep(TTL_MS / 3);
      const start = performance.now();
      await bystander.call("/v1/renew", grant);
      latencies.push(performance.now() - start);
    }
    return Math.max(...latencies);
  });
}

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ servers }) {
  const server = await servers.fencepost();
  const slowdown = await watched(server);
  const few = await queueOf(server, 20);
  const many = await queueOf(server, 2000);
  await servers.stopAll();

  const target = await servers.fencepost();
  const grant = await acquire(new Connection(target), freshName("large"));
  const [head, value] = [JSON.stringify(grant).slice(0, -1), "v".repeat(850_000)];
  const floods = {
    "850 KB writes": await flooded(target, (connection, serial) => {
      const body = `${head},"set":{"${serial}":"${value}"}}`;
      return connection.send("POST", "/v1/write", body);
    }),
    "4 MB pages": await flooded(target, (it) => it.send("GET", `/v1/state?lease=${grant.lease}`)),
  };
  const slowest = Object.values(floods).map(({ result }) => result / TTL_MS);
  return {
    verdicts: [
      judge("Idle CPU with 2,000 waiters on one lease", [many.idle], "at most", 0.1, " of a core"),
      judge(
        "Hand-overs a second among 2,000 waiters, against 20",
        ratios(many.rates, few.rates),
        "at least",
        0.5,
      ),
      judge(
        "Slowest renewal during a flood, against its TTL of 10 s",
        [Math.max(...slowest)],
        "at most",
        0.5,
      ),
    ],
    details: [
      table(
        [
          `${FLOODERS} connections asking for`,
          "Served",
          "Shed",
          "A bystander's slowest renewal, ms",
        ],
        Object.entries(floods).map(([name, it]) => [
          name,
          ...[it.served, it.shed, it.result].map(number),
        ]),
      ),
      `With 300 watchers of its prefix, one writer keeps ${spread(slowdown)} of its rate.`,
    ],
  };
}
