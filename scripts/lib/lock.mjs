// Keeps two commands from installing or building the same thing at once.

import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cache } from "./paths.mjs";
import { step } from "./process.mjs";

const HEARTBEAT_MS = 2_000;
/** Covers a holder that died and whose process id has been reused. */
const ABANDONED_MS = 120_000;

/**
 * Runs `work` while no other process holds the lock of this name.
 * @template T
 * @param {string} name
 * @param {() => Promise<T>} work
 */
export async function withLock(name, work) {
  const file = path.join(cache, "locks", name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  for (let tries = 0; !take(file); tries++) {
    if (tries === 10) step(`Waiting for another command to finish with ${name}`);
    await sleep(100);
  }
  const touch = () => fs.lutimes(file, new Date(), new Date(), () => {});
  const heartbeat = setInterval(touch, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    fs.rmSync(file, { force: true });
  }
}

/**
 * The lock is a symbolic link to the holder's process id, made with its content in one step.
 * @param {string} file
 * @returns {boolean}
 */
function take(file) {
  try {
    fs.symlinkSync(String(process.pid), file);
    return true;
  } catch (error) {
    if (code(error) !== "EEXIST") throw error;
  }
  // Breaking a lock takes a lock too, or a second breaker could remove the next holder's.
  const breaker = `${file}.break`;
  if (abandoned(file) && take(breaker)) {
    if (abandoned(file)) fs.unlinkSync(file);
    fs.unlinkSync(breaker);
  }
  return false;
}

/** @param {string} file */
function abandoned(file) {
  try {
    if (Date.now() - fs.lstatSync(file).mtimeMs > ABANDONED_MS) return true;
    process.kill(Number(fs.readlinkSync(file)), 0);
    return false;
  } catch (error) {
    return code(error) === "ESRCH";
  }
}

/** @param {unknown} error */
function code(error) {
  return /** @type {NodeJS.ErrnoException} */ (error).code;
}
