// The npm commands themselves, each run in a copy of the project, and the server package.

import { python } from "./python.mjs";

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.program({ names: ["curl"], apt: ["curl"], conda: ["curl"] });
  await tools.program({ names: ["ps"], apt: ["procps"], conda: ["procps-ng"] });
  const env = { PYTHON: await python(tools) };
  const options = ["--test", "--test-concurrency=2", "--test-timeout=900000"];
  await tools.run("node", [...options, "--test-reporter=spec", "tests/scripts/*.test.mjs"], {
    env,
  });
}
