// The TypeScript client: its own tests on Node and in a Worker, then the shared scenarios.

import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Failure } from "../lib/process.mjs";

export const lane = "background";

const CLIENT = "clients/typescript";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await lint(tools);
  const options = ["--test", "--test-timeout=240000", "--test-reporter=spec"];
  await tools.run("node", [...options, `${CLIENT}/tests/*.test.mjs`]);
  const driver = ["node", "clients/scenarios/drivers/typescript.mjs"];
  await tools.run("node", ["clients/scenarios/run.mjs", "typescript", "--", ...driver]);
}

/**
 * dist/ is committed, so that installing from git builds nothing. It must be what src/ compiles to.
 * @param {import("../lib/tools.mjs").Tools} tools
 */
export async function lint(tools) {
  const fresh = await tools.tempDir("fencepost-dist-");
  await tools.run("tsc", ["-p", CLIENT, "--outDir", fresh]);
  if (!isDeepStrictEqual(contents(fresh), contents(path.join(tools.root, CLIENT, "dist")))) {
    throw new Failure(`${CLIENT}/dist is out of date. Delete it and run: npx tsc -p ${CLIENT}`);
  }
  await tools.run("tsc", ["-p", `${CLIENT}/tests`]);
}

/** @param {string} directory */
function contents(directory) {
  const names = fs.readdirSync(directory);
  return new Map(names.map((name) => [name, fs.readFileSync(path.join(directory, name), "utf8")]));
}
