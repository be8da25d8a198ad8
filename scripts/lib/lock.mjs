// Keeps two commands from installing or building the same thing at once.

import fs from "node:fs";
import path from "node:path";
import { lock } from "proper-lockfile";
import { step } from "./messages.mjs";
import { cache } from "./paths.mjs";

/** The lock of a command that was killed lapses after `stale` milliseconds. */
const OPTIONS = { realpath: false, stale: 30_000, update: 2_000 };
const UNTIL_FREE = { forever: true, minTimeout: 100, maxTimeout: 500 };

/**
 * Runs `work` while no other process holds the lock of this name.
 * @template T
 * @param {string} name a plain name, or the absolute path of the file to lock
 * @param {() => Promise<T>} work
 */
export async function withLock(name, work) {
  const file = path.resolve(cache, "locks", name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const release = await lock(file, OPTIONS).catch((error) => {
    if (error.code !== "ELOCKED") throw error;
    step(`Waiting for another command to finish with ${name}`);
    return lock(file, { ...OPTIONS, retries: UNTIL_FREE });
  });
  try {
    return await work();
  } finally {
    await release();
  }
}
