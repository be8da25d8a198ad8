// Runs named checks, past failures, and sums them up.

import fs from "node:fs";
import path from "node:path";
import { inspect } from "node:util";
import { root, tempDir } from "./paths.mjs";
import { Failure, step } from "./process.mjs";
import { tools } from "./tools.mjs";

/**
 * @typedef {import("./tools.mjs").Tools} Tools
 * @typedef {"background" | "idle"} Lane
 * @typedef {[name: string, check: (tools: Tools) => Promise<unknown>, lane?: Lane]} Check
 * @typedef {{name: string, passed: boolean, seconds: number, output?: string}} Result
 */

/** How many checks run in the background at once, beside the one in the foreground. */
const BACKGROUND_CHECKS = 2;
/** How cargo, Node and pytest name a test that failed, and how a tool reports an error. */
const COMPLAINT = /^thread .* panicked at .*\n.*|^ *✖ .*|^FAILED .*|^error\b.*/gm;
const COMPLAINTS_REPEATED = 6;

/**
 * The checks that the files in scripts/suites export under this name.
 * @param {"test" | "slow" | "lint"} kind
 */
export async function suiteChecks(kind) {
  /** @type {Check[]} */
  const checks = [];
  for (const file of fs.readdirSync(path.join(root, "scripts", "suites")).sort()) {
    if (!file.endsWith(".mjs")) continue;
    const name = path.basename(file, ".mjs");
    try {
      const suite = await import(`../suites/${file}`);
      if (suite[kind]) checks.push([name, suite[kind], kind === "lint" ? undefined : suite.lane]);
    } catch (error) {
      checks.push([name, () => Promise.reject(error)]);
    }
  }
  return checks;
}

/**
 * The checks that the user named, or all of them.
 * @param {Check[]} checks
 * @param {string[]} names
 */
export function choose(checks, names) {
  const known = [...new Set(checks.map(([name]) => name))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Failure(`There is no "${unknown}". Choose from: ${known.join(", ")}.`);
  return checks.filter(([name]) => names.length === 0 || names.includes(name));
}

/**
 * Foreground checks run one after another. Background checks run beside them, and so do idle checks,
 * which take only the CPU time that the others leave. A check's output is shown afterwards in one
 * piece, unless it runs alone or has the foreground of a terminal.
 * @param {Check[]} checks
 * @returns {Promise<number>} the exit status
 */
export async function runChecks(checks) {
  /** @param {Lane} [wanted] */
  const inLane = (wanted) => checks.filter(([, , lane]) => lane === wanted);
  const [foreground, background, idle] =
    checks.length > 1 ? [inLane(), inLane("background"), inLane("idle")] : [checks, [], []];
  const logs = await tempDir("checks");
  /** @type {Map<Check, Result>} */
  const results = new Map();
  /** @type {Result[]} */
  const unseen = [];
  const live = checks.length === 1 || process.stdout.isTTY;

  /** @param {Check} check */
  async function judgeLogged(check) {
    const file = path.join(logs, `${checks.indexOf(check)}.log`);
    const log = fs.openSync(file, "a");
    const result = await judge(check, writingTo(log), (text) => fs.writeSync(log, `${text}\n`));
    fs.closeSync(log);
    return { ...result, output: fs.readFileSync(file, "utf8") };
  }
  /** @param {Check[]} waiting taken from the end, where the slow ones are */
  async function workInBackground(waiting) {
    for (let check = waiting.pop(); check; check = waiting.pop()) {
      const result = await judgeLogged(check);
      results.set(check, result);
      unseen.push(result);
    }
  }
  function showBackground() {
    for (const { name, output = "" } of unseen.splice(0)) {
      step(name);
      process.stdout.write(output);
    }
  }

  const workers = Array.from({ length: BACKGROUND_CHECKS }, () => workInBackground(background));
  workers.push(workInBackground(idle));
  for (const check of foreground) {
    step(check[0]);
    const result = await (live ? judge(check, tools, console.error) : judgeLogged(check));
    results.set(check, result);
    process.stdout.write(result.output ?? "");
    showBackground();
  }
  // The foreground's share of the machine is free now.
  await Promise.all([...workers, workInBackground(background)]);
  showBackground();
  return sumUp(checks.flatMap((check) => results.get(check) ?? []));
}

/**
 * The tools, with the output of `run` going to a file.
 * @param {number} log
 * @returns {Tools}
 */
function writingTo(log) {
  return {
    ...tools,
    run(command, args, options) {
      // execa's types list only the descriptors below 10.
      const file = /** @type {3} */ (log);
      return tools.run(command, args, { input: "", ...options, stdout: file, stderr: file });
    },
  };
}

/**
 * @param {Check} check
 * @param {Tools} tools
 * @param {(text: string) => void} complain
 * @returns {Promise<Result>}
 */
async function judge([name, check], tools, complain) {
  const started = performance.now();
  let passed = true;
  try {
    await check(tools);
  } catch (error) {
    complain(error instanceof Failure ? `error: ${error.message}` : inspect(error));
    passed = false;
  }
  return { name, passed, seconds: (performance.now() - started) / 1000 };
}

/**
 * Ends with what failed, so that the tail of a long log is enough to go on.
 * @param {Result[]} results
 */
function sumUp(results) {
  const width = Math.max(...results.map(({ name }) => name.length));
  const lines = results.map(({ name, passed, seconds }) => {
    const verdict = passed ? "ok" : "FAILED";
    return `  ${verdict.padEnd(6)}  ${name.padEnd(width)}  ${seconds.toFixed(0).padStart(4)} s`;
  });
  const failed = results.filter(({ passed }) => !passed);
  const total = `${results.length - failed.length} of ${results.length} passed`;
  console.log(`\nSummary\n${lines.join("\n")}`);
  for (const { name, output = "" } of failed) {
    const complaints = output.match(COMPLAINT)?.slice(0, COMPLAINTS_REPEATED) ?? [];
    for (const complaint of complaints) console.log(`${name}: ${complaint.trim()}`);
  }
  const names = failed.map(({ name }) => name);
  console.log(failed.length > 0 ? `${total}; failed: ${names.join(", ")}` : total);
  return failed.length > 0 ? 1 : 0;
}
