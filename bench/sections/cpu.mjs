// The Worker's own CPU for each request, with the database in another process.

import { randomUUID } from "node:crypto";
import { Connection } from "../lib/connection.mjs";
import { median, times, valueNumber } from "../lib/load.mjs";
import { number, table } from "../lib/report.mjs";
import { acquire, cpuMs, freshName } from "../lib/servers.mjs";

/** @import { Findings, Run } from "../lib/report.mjs" */

const FREE_PLAN_MS = 10;
const SAMPLES = 15;

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const server = await servers.remote({});
  const connection = new Connection(server);
  /** @type {Map<string, number[]>} */
  const samples = new Map();
  /** @type {<T>(name: string, work: () => Promise<T>, requests?: number) => Promise<T>} */
  const count = async (name, work, requests = 1) => {
    const before = cpuMs(server);
    const result = await work();
    samples.set(name, [...(samples.get(name) ?? []), (cpuMs(server) - before) / requests]);
    return result;
  };
  /** @type {(name: string, path: string, body?: object) => Promise<any>} */
  const call = (name, path, body) => count(name, () => connection.call(path, body));
  const keys = (/** @type {number} */ length, value = valueNumber(1)) =>
    Object.fromEntries(times(length, (index) => [`${length}-${index}`, value]));

  for (let sample = 0; sample < SAMPLES; sample++) {
    const grant = await count("Acquire", () => acquire(connection, freshName("cpu")));
    const { lease } = grant;
    await call("Renew", "/v1/renew", grant);
    await call("Check", "/v1/check", grant);
    await call("Write 1 key", "/v1/write", { ...grant, set: keys(1) });
    await call("Read a key", `/v1/state?lease=${lease}&key=1-0`);
    await call("Write 100 keys", "/v1/write", { ...grant, set: keys(100) });
    await call("List 100 keys", `/v1/state?lease=${lease}`);
    await call("Write 100 KB", "/v1/write", { ...grant, set: keys(2, "v".repeat(50_000)) });
    await call("Write 850 KB", "/v1/write", { ...grant, set: keys(5, "v".repeat(170_000)) });
    await call("List 1 MB of keys", `/v1/state?lease=${lease}&limit=1000`);
    await call("Release", "/v1/release", grant);
    await call("List 100 events", "/v1/events");

    const queue = `${freshName("queue")}/`;
    /** @type {(stem: string, length: number) => object} */
    const tasks = (stem, length) => ({
      queue,
      tasks: times(length, (n) => ({ id: `${stem}${n}`, payload: n })),
    });
    await call("Add 100 tasks", "/v1/tasks", tasks("a", 100));
    await call("Add 1,000 tasks", "/v1/tasks", tasks("b", 1000));
    const claim = () => ({ queue, holder: "bench", secret: randomUUID() });
    const result = { set: keys(1), then: "complete" };
    const task = await call("Claim a task", "/v1/claim", claim());
    await call("Complete it", "/v1/write", { ...task, ...result });
    const { grants } = await call("Claim 50 tasks", "/v1/claim", { ...claim(), limit: 50 });
    const ops = grants.map((/** @type {object} */ it) => ({ op: "write", ...it, ...result }));
    await call("Complete them in a batch", "/v1/batch", { ops });
    await call("List 100 tasks", `/v1/tasks?queue=${queue}`);
    await count("A run of clean-up", server.cron);
  }

  const wait_ms = quick ? 6000 : 60_000;
  const held = [];
  while (held.length < SAMPLES) held.push(await acquire(connection, freshName("cpu")));
  const bodies = held.map(({ lease }) =>
    JSON.stringify({ lease, holder: "standby", wait_ms, secret: randomUUID() }),
  );
  const waitOut = () =>
    Promise.all(bodies.map((body) => new Connection(server).send("POST", "/v1/acquire", body)));
  await count(`Wait ${wait_ms / 1000} s for a lease`, waitOut, SAMPLES);

  for (let sample = 0; sample < (quick ? 2 : 5); sample++) {
    await server.kill();
    await server.start();
    await count("An isolate's first acquire", () =>
      acquire(new Connection(server), freshName("cpu")),
    );
  }

  const rows = [...samples].map(([name, all]) => [
    name,
    number(median(all)),
    median(all) <= FREE_PLAN_MS ? "yes" : "**no**",
  ]);
  return {
    verdicts: [],
    details: [table(["Request", "CPU, ms", `Within ${FREE_PLAN_MS} ms`], rows)],
  };
}
