// The npm commands themselves, each run in a copy of the project.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.program({ names: ["curl"], apt: ["curl"], conda: ["curl"] });
  await tools.program({ names: ["ps"], apt: ["procps"], conda: ["procps-ng"] });
  const options = ["--test", "--test-concurrency=1", "--test-timeout=600000"];
  await tools.run("node", [...options, "--test-reporter=spec", "tests/scripts/*.test.mjs"]);
}
