// One of each operation and each kind of list page, on seeded tables.

import { valueNumber } from "./load.mjs";
import { CROWDED, padded, SEEDED } from "./seed.mjs";
import { HOUR_MS, PREFIX } from "./servers.mjs";

/**
 * Sends one request, measuring it if it has a name, and returns its answer.
 * @typedef {(name: string, path: string, body?: object, status?: number) => Promise<any>} Step
 */

const TERMS = { holder: "bench", ttl_ms: HOUR_MS };

/** @param {{lease: string, token: number, secret: string}} grant */
const presented = ({ lease, token, secret }) => ({ lease, token, secret });

/**
 * @param {Step} step
 * @param {number} place an odd number
 * @param {number} serial
 */
async function operations(step, place, serial) {
  const [held, lease] = [place - 1, place].map((index) => SEEDED + padded(index));
  const grant = presented(await step("acquire", "/v1/acquire", { lease, ...TERMS }));
  await step("acquire, refused", "/v1/acquire", { lease: held, ...TERMS }, 409);
  await step("renew", "/v1/renew", { ...grant, ttl_ms: 2 * HOUR_MS });
  await step("check", "/v1/check", { lease, token: grant.token });
  await step("batch", "/v1/batch", { ops: [{ op: "renew", ...grant, ttl_ms: 3 * HOUR_MS }] });
  await step("complete", "/v1/release", { ...grant, complete: true });
  await step("reopen", "/v1/reopen", { lease, token: grant.token });
  const { token } = await step("claim", "/v1/claim", { leases: [held, lease], ...TERMS });
  await step("revoke", "/v1/revoke", { lease, token });

  const leases = [`${lease}/a`, `${lease}/b`];
  const several = await step("acquire two", "/v1/acquire", { leases, ...TERMS });
  await step("release two", "/v1/release", several);
  const directory = await step("acquire a directory", "/v1/acquire", {
    lease: `${lease}/`,
    ...TERMS,
  });
  await step("release", "/v1/release", directory);

  const writer = presented(await step("", "/v1/acquire", { lease: CROWDED, ...TERMS }));
  const set = { [`key-${padded(place)}`]: valueNumber(serial).slice(0, 64) };
  await step("write", "/v1/write", { ...writer, set });
  await step("", "/v1/release", writer);
  await step("write, fenced", "/v1/write", { ...writer, set, seq: 2 }, 409);
}

/**
 * @param {Step} step
 * @param {number} place
 */
async function reads(step, place) {
  const key = `key-${padded(place)}`;
  const lease = SEEDED + padded(place);
  const state = `/v1/state?lease=${CROWDED}`;
  const history = `/v1/events?lease=${CROWDED}`;
  await step("read a lease", `/v1/lease?lease=${lease}`);
  await step("read a key", `${state}&key=${key}`);

  // A narrow list is the cheap way to a cursor deep in a wide one.
  const leaseCursor = (await step("", `/v1/leases?prefix=${lease.slice(0, -1)}&limit=1`)).next;
  const keyCursor = (await step("", `${state}&prefix=${key.slice(0, -1)}&limit=1`)).next;
  const eventCursor = (await step("", `${history}&last=300`)).events[0].cursor;
  const lists = {
    leases: [`/v1/leases?prefix=${SEEDED}`, leaseCursor],
    "held leases": [`/v1/leases?prefix=${SEEDED}&status=held`, leaseCursor],
    keys: [`${state}&prefix=key-`, keyCursor],
    "a lease's events": [history, eventCursor],
    "a prefix's events": [`/v1/events?prefix=${PREFIX}`, eventCursor],
  };
  for (const [name, [path, cursor]] of Object.entries(lists)) {
    await step(`${name}, first page`, path);
    await step(`${name}, later page`, `${path}&after=${encodeURIComponent(cursor)}`);
  }
}

/**
 * Each tour works at another place in the tables, so that a large one is not read from one hot page.
 * @param {Step} step
 * @param {number} size of the seeded tables
 * @param {number} serial
 */
export async function tour(step, size, serial) {
  const goldenFraction = (0.3 + serial * 0.618034) % 1;
  // The last 300 rows are left out, so that every later page is full.
  const place = 10 * Math.floor((goldenFraction * (size - 300)) / 10) + 1;
  // The first request also pays for waking the server, so it is not a measured one.
  await step("", "/v1/leases?limit=1");
  await reads(step, place);
  await operations(step, place, serial);
}
