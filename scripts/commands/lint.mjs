// `npm run lint [-- NAME…]`

import path from "node:path";
import { choose, runChecks, suiteChecks } from "../lib/checks.mjs";
import { run } from "../lib/process.mjs";
import { venv } from "../lib/programs.mjs";
import { ensureRust, ensureRustLinters, WASM } from "../lib/rust.mjs";

/** @param {string[]} args */
const clippy = (args) => run("cargo", ["clippy", ...args, "--", "-D", "warnings"]);

async function ruff() {
  const program = path.join(await venv("ruff", ["ruff==0.17.8"]), "ruff");
  await run(program, ["check"]);
  await run(program, ["format", "--check"]);
}

/** @returns {Promise<import("../lib/checks.mjs").Check[]>} */
export async function lintChecks() {
  return [
    ["rustfmt", () => run("cargo", ["fmt", "--all", "--check"])],
    ["clippy-wasm", () => clippy(["--target", WASM])],
    ["clippy", () => clippy(["--workspace", "--all-targets"])],
    ["biome", () => run("biome", ["ci", "--error-on-warnings"])],
    ["tsc", () => run("tsc", ["--project", "."])],
    ["ruff", ruff],
    ...(await suiteChecks("lint")),
  ];
}

/** @param {string[]} names */
export default async function lint(names) {
  const checks = choose(await lintChecks(), names);
  await ensureRust();
  await ensureRustLinters();
  return runChecks(checks);
}
