// /openapi.json against real answers, then schemathesis and stock generators against both.
// That the document is what the Rust types generate is checked in generated.mjs.

import path from "node:path";

const DIRECTORY = "tests/openapi";
const REQUIREMENTS = ["schemathesis==4.32.5", "openapi-spec-validator==0.9.0", "pytest==9.2.0"];

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await pytest(tools, ["-m", "not slow"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.npmPackages(DIRECTORY);
  const GENERATOR_BIN = await tools.venv("openapi-generator", ["openapi-python-client==0.29.1"]);
  await pytest(tools, ["-m", "slow"], { GENERATOR_BIN });
}

/**
 * @param {import("../lib/tools.mjs").Tools} tools
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 */
async function pytest(tools, args, env = {}) {
  const python = path.join(await tools.venv("openapi", REQUIREMENTS), "python");
  await tools.run(python, ["-m", "pytest", "-q", "--capture=no", ...args], { cwd: DIRECTORY, env });
}
