// The servers of one section, each a process of its own with its storage on disk.

import { randomUUID } from "node:crypto";
import path from "node:path";
import { startServer } from "../../tests/server/server.mjs";
import { Connection } from "./connection.mjs";
import { startEtcd } from "./etcd.mjs";

/** @typedef {Awaited<ReturnType<Servers["fencepost"]>>} Fencepost */

export const PREFIX = "bench/";
export const HOUR_MS = 3_600_000;

let names = 0;
/** @param {string} kind */
export const freshName = (kind) => `${PREFIX}${kind}-${names++}`;

/**
 * Acquires a lease with a secret of its own, as the clients do, and returns the fields that present its grant.
 * @param {Connection} connection
 * @param {string} lease
 * @param {object} [more]
 * @returns {Promise<{lease: string, token: number, secret: string}>}
 */
export async function acquire(connection, lease, more = {}) {
  const request = { lease, holder: "bench", ttl_ms: HOUR_MS, secret: randomUUID(), ...more };
  const { token, secret } = await connection.call("/v1/acquire", request);
  return { lease, token, secret };
}

export class Servers {
  /** @type {{stop(): Promise<void>}[]} */
  #running = [];

  /**
   * @template {{stop(): Promise<void>}} T
   * @param {T} server
   */
  #keep(server) {
    this.#running.push(server);
    return server;
  }

  /**
   * The built Worker. Its `key` is a scoped one, as an agent's would be.
   * @param {{groupCommit?: boolean, probe?: boolean, persist?: string, role?: string}} [options]
   */
  async fencepost({ groupCommit = true, role = "write", ...options } = {}) {
    const vars = { GROUP_COMMIT: groupCommit ? "on" : "off" };
    const server = this.#keep(await startServer({ ...options, vars }));
    const scope = { name: freshName("key"), role, prefixes: [PREFIX] };
    /** @type {{key: string}} */
    const { key } = await new Connection(server).call("/v1/keys", scope);
    return { ...server, key };
  }

  /** @param {"bare" | "durable-object"} name */
  async baseline(name) {
    const file = path.join(import.meta.dirname, "../baselines", `${name}.mjs`);
    const worker =
      name === "bare" ? { file, database: name } : { file, durableObjects: { STORE: "Store" } };
    const { workers } = this.#keep(await startServer({ migrate: false, workers: [worker] }));
    return { url: workers[0] };
  }

  async etcd() {
    return this.#keep(await startEtcd());
  }

  async stopAll() {
    for (const server of this.#running.splice(0)) await server.stop();
  }
}

/**
 * The D1 round trips since the probe was last reset, and the rows that D1 says they touched.
 * @param {Fencepost} server started with the probe
 */
export async function cost(server) {
  /** @type {{trips: {statements: {meta: {rows_read: number, rows_written: number} | null}[]}[]}} */
  const { trips } = await server.probe("/trips");
  const total = { trips: trips.length, read: 0, written: 0 };
  for (const { meta } of trips.flatMap((trip) => trip.statements)) {
    total.read += meta?.rows_read ?? 0;
    total.written += meta?.rows_written ?? 0;
  }
  return total;
}
