// Finding and running other programs, never through a shell.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { root } from "./paths.mjs";

/** An error whose message is all that the user needs: it is shown without a stack. */
export class Failure extends Error {}

/**
 * @typedef {object} RunOptions
 * @property {string} [cwd] relative to the checkout
 * @property {Record<string, string | undefined>} [env] added to this process's environment
 * @property {string} [input] standard input
 */

/** @type {Set<import("node:child_process").ChildProcess>} */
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
 * Starts a child that gets this process's signals.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").StdioOptions} stdio
 * @param {RunOptions} [options]
 * @returns {{child: import("node:child_process").ChildProcess, status: Promise<number>}}
 */
export function launch(command, args, stdio, { cwd = ".", env, input } = {}) {
  const child = spawn(command, args, {
    cwd: path.resolve(root, cwd),
    env: { ...process.env, ...env },
    stdio,
  });
  children.add(child);
  // A child that exits without reading its input is judged by its status.
  child.stdin?.on("error", () => {}).end(input);
  const status = once(child, "close")
    .then(
      ([code, signal]) => code ?? 128 + os.constants.signals[/** @type {"SIGINT"} */ (signal)],
      (error) => Promise.reject(new Failure(`Cannot run ${command}: ${error.message}`)),
    )
    .finally(() => {
      children.delete(child);
      exitIfStopped();
    });
  return { child, status };
}

/**
 * Runs a command on this process's terminal and returns its exit status.
 * @param {string} command
 * @param {string[]} args
 */
export function handOver(command, args) {
  return launch(command, args, "inherit").status;
}

/**
 * Runs a command with its output shown, and throws unless it succeeds.
 * @param {string} command
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export async function run(command, args = [], options = {}) {
  const stdin = options.input === undefined ? "inherit" : "pipe";
  const status = await launch(command, args, [stdin, "inherit", "inherit"], options).status;
  if (status !== 0) throw failed(command, args, status, "");
}

/**
 * Like `run`, but returns standard output instead of showing it.
 * @param {string} command
 * @param {string[]} [args]
 * @param {RunOptions} [options]
 */
export async function capture(command, args = [], options = {}) {
  const { child, status } = launch(command, args, ["pipe", "pipe", "inherit"], options);
  let output = "";
  child.stdout?.setEncoding("utf8").on("data", (text) => {
    output += text;
  });
  if ((await status) !== 0) throw failed(command, args, await status, output);
  return output;
}

/**
 * @param {string} command
 * @param {string[]} args
 * @param {number} status
 * @param {string} output
 */
function failed(command, args, status, output) {
  const line = [path.basename(command), ...args].map(quote).join(" ");
  return new Failure(`\`${line}\` ended with status ${status}\n${output}`.trimEnd());
}

/**
 * Asks a program a quick question. Undefined if it is missing or fails.
 * @param {string} command
 * @param {string[]} args
 */
export function ask(command, args) {
  const { status, stdout } = spawnSync(command, args, { cwd: root, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/**
 * The absolute path of a program.
 * @param {string} name
 * @param {string[]} [dirs] PATH by default
 */
export function which(name, dirs = (process.env.PATH ?? "").split(path.delimiter)) {
  return dirs.map((dir) => path.resolve(dir, name)).find(isProgram);
}

/** @param {string} file */
function isProgram(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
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

/**
 * One word as a POSIX shell must be given it.
 * @param {string} word
 */
export function quote(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * Shows progress, on standard error so that a command's own output can be piped.
 * @param {string} message
 */
export function step(message) {
  console.error(`==> ${message}`);
}
