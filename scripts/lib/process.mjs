// Finding and running other programs, never through a shell.

import os from "node:os";
import path from "node:path";
import { execa, execaSync } from "execa";
import findProgram from "which";
import { Failure } from "./messages.mjs";
import { root } from "./paths.mjs";

export { Failure, step } from "./messages.mjs";

/**
 * @typedef {object} RunOptions
 * @property {string} [cwd] relative to the checkout
 * @property {Record<string, string | undefined>} [env] added to this process's environment
 * @property {string} [input] standard input
 */

/** @type {Set<import("execa").ResultPromise>} */
const children = new Set();
/** @type {NodeJS.Signals | undefined} */
let stopSignal;

// A signal is passed on, and this process ends when its children have.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => {
    stopSignal ??= signal;
    for (const child of children) child.kill(signal === "SIGINT" ? signal : "SIGTERM");
    exitIfStopped();
  });
}

function exitIfStopped() {
  if (stopSignal && children.size === 0) process.exit(128 + os.constants.signals[stopSignal]);
}

/**
 * Starts a child that gets this process's signals. Its promise never rejects.
 * @param {string} command
 * @param {string[]} args
 * @param {import("execa").Options & RunOptions} [options]
 * @returns {import("execa").ResultPromise}
 */
export function launch(command, args, { cwd = ".", ...options } = {}) {
  const child = execa(command, args, {
    stdin: options.input === undefined ? "inherit" : "pipe",
    stdout: "inherit",
    stderr: "inherit",
    cwd: path.resolve(root, cwd),
    forceKillAfterDelay: false,
    reject: false,
    ...options,
  });
  children.add(child);
  child.then(() => {
    children.delete(child);
    exitIfStopped();
  });
  return child;
}

/**
 * A child's exit status, as a shell would give it.
 * @param {import("execa").Result} result
 */
export function exitStatus({ exitCode, signal, shortMessage }) {
  if (signal) return 128 + os.constants.signals[signal];
  if (exitCode === undefined) throw new Failure(shortMessage);
  return exitCode;
}

/**
 * Runs a command on this process's terminal and returns its exit status.
 * @param {string} command
 * @param {string[]} args
 * @param {RunOptions} [options]
 */
export async function handOver(command, args, options) {
  return exitStatus(await launch(command, args, options));
}

/**
 * Runs a command with its output shown, and throws unless it succeeds.
 * @param {string} command
 * @param {string[]} [args]
 * @param {import("execa").Options & RunOptions} [options]
 */
export async function run(command, args = [], options = {}) {
  const { failed, shortMessage } = await launch(command, args, options);
  if (failed) throw new Failure(shortMessage);
}

/**
 * Like `run`, but returns standard output instead of showing it.
 * @param {string} command
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export async function capture(command, args = [], { input = "", ...options } = {}) {
  const piped = /** @type {const} */ ({ input, stdout: "pipe", stripFinalNewline: false });
  const { failed, message, stdout } = await launch(command, args, { ...piped, ...options });
  if (failed) throw new Failure(message);
  return String(stdout);
}

/**
 * Asks a program a quick question. Undefined if it is missing or fails.
 * @param {string} command
 * @param {string[]} args
 */
export function ask(command, args) {
  const { failed, stdout } = execaSync(command, args, { cwd: root, reject: false });
  return failed ? undefined : stdout.trim();
}

/**
 * The absolute path of a program.
 * @param {string} name
 * @param {string[]} [dirs] PATH by default
 */
export function which(name, dirs) {
  const found = findProgram.sync(name, { nothrow: true, path: dirs?.join(path.delimiter) });
  return found ? path.resolve(found) : undefined;
}

/** @param {string} dir */
export function putFirstOnPath(dir) {
  process.env.PATH = [dir, process.env.PATH].join(path.delimiter);
}

/**
 * Whether the first version number in `text` is `minimum` or later.
 * @param {string | undefined} text
 * @param {string} minimum
 */
export function atLeast(text, minimum) {
  const version = text?.match(/\d+(\.\d+)+/)?.[0];
  return version !== undefined && version.localeCompare(minimum, "en", { numeric: true }) >= 0;
}
