// Runs named checks one after another, past failures, and sums them up.

import fs from "node:fs";
import path from "node:path";
import { root } from "./paths.mjs";
import { Failure, step } from "./process.mjs";
import { tools } from "./tools.mjs";

/** @typedef {[name: string, check: () => Promise<unknown>]} Check */

/**
 * The checks that the files in scripts/suites export under this name.
 * @param {"test" | "lint"} kind
 */
export async function suiteChecks(kind) {
  /** @type {Check[]} */
  const checks = [];
  for (const file of fs.readdirSync(path.join(root, "scripts", "suites")).sort()) {
    if (!file.endsWith(".mjs")) continue;
    const name = path.basename(file, ".mjs");
    try {
      const suite = await import(`../suites/${file}`);
      if (suite[kind]) checks.push([name, () => suite[kind](tools)]);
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
 * @param {Check[]} checks
 * @returns {Promise<number>} the exit status
 */
export async function runChecks(checks) {
  const width = Math.max(...checks.map(([name]) => name.length));
  const lines = [];
  const failed = [];
  for (const [name, check] of checks) {
    step(name);
    const started = performance.now();
    let verdict = "ok";
    try {
      await check();
    } catch (error) {
      console.error(error instanceof Failure ? `error: ${error.message}` : error);
      verdict = "FAILED";
      failed.push(name);
    }
    const seconds = ((performance.now() - started) / 1000).toFixed(0);
    lines.push(`  ${verdict.padEnd(6)}  ${name.padEnd(width)}  ${seconds.padStart(4)} s`);
  }
  const total = `${checks.length - failed.length} of ${checks.length} passed`;
  console.log(`\nSummary\n${lines.join("\n")}`);
  console.log(failed.length > 0 ? `${total}; failed: ${failed.join(", ")}` : total);
  return failed.length > 0 ? 1 : 0;
}
