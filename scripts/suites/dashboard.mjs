// The dashboard in Chromium, against the built Worker.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await tools.run("node", ["--test", "--test-concurrency=1", "dashboard/tests/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("tsc", ["-p", "dashboard"]);
  await tools.run("tsc", ["-p", "dashboard/tools"]);
}
