// The servers of one section, each a process of its own with its storage on disk.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { readBundle, readModule } from "../../tests/server/project.mjs";
import { startServer } from "../../tests/server/server.mjs";
import { Connection } from "./connection.mjs";
import { startEtcd } from "./etcd.mjs";
import { startPgBoss } from "./pg-boss.mjs";

/** @typedef {Awaited<ReturnType<Servers["fencepost"]>>} Fencepost */

export const PREFIX = "bench/";
export const HOUR_MS = 3_600_000;

const fileOf = (/** @type {string} */ name) => path.join(import.meta.dirname, `../${name}.mjs`);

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

/**
 * @param {{url: string, key: string}} server
 * @param {string} role
 * @returns {Promise<string>}
 */
async function scopedKey(server, role) {
  const scope = { name: freshName("key"), role, prefixes: [PREFIX] };
  return (await new Connection(server).call("/v1/keys", scope)).key;
}

/**
 * The CPU time so far of the thread on which workerd runs its Workers, in ms. It needs Linux.
 * @param {{pid(): number | undefined}} server
 */
export const cpuMs = (server) =>
  Number.parseInt(fs.readFileSync(`/proc/${server.pid()}/schedstat`, "utf8"), 10) / 1e6;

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
    return { ...server, rootKey: server.key, key: await scopedKey(server, role) };
  }

  /** @param {"bare" | "durable-object" | "empty"} name */
  async baseline(name) {
    const file = fileOf(`baselines/${name}`);
    const objects = name === "durable-object" ? { STORE: "Store" } : undefined;
    const worker = { file, database: name, durableObjects: objects };
    const { workers } = this.#keep(await startServer({ migrate: false, workers: [worker] }));
    return { url: workers[0] };
  }

  /**
   * Fencepost, or the bare Worker, in one process and its database in another. `ways` has one way
   * in for each isolate, and only the last of them has a bell.
   * @param {{travelMs?: number, commitMs?: number, isolates?: number, bare?: boolean}} options
   */
  async remote({ travelMs = 0, commitMs = 0, isolates = 1, bare = false }) {
    const [file, workers] = [fileOf("remote/worker"), [fileOf("remote/database")]];
    const database = this.#keep(
      await startServer({ migrate: !bare, workers, vars: { COMMIT_MS: `${commitMs}` } }),
    );
    const imports = bare ? [readModule(fileOf("baselines/bare"), "index.js")] : readBundle();
    const server = this.#keep(
      await startServer({
        migrate: false,
        wrapper: file,
        workers: Array(bare ? isolates : isolates - 1).fill({ file, imports }),
        vars: { DATABASE_URL: database.workers[0], TRAVEL_MS: `${travelMs}` },
      }),
    );
    const key = bare ? "" : await scopedKey(server, "admin");
    const urls = bare ? server.workers : [...server.workers, server.url];
    return { ...server, key, database, ways: urls.map((url) => ({ url, key })) };
  }

  async pgBoss() {
    return this.#keep(await startPgBoss());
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
