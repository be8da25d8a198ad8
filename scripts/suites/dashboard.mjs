// The dashboard in Chromium, against the built Worker. Its tests share one process, and so one
// browser and server.

export const background = true;

const OPTIONS = ["--test", "--test-isolation=none"];

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await tools.run("node", [...OPTIONS, "dashboard/tests/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.run("node", [...OPTIONS, "dashboard/tests/slow/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("tsc", ["-p", "dashboard"]);
  await tools.run("tsc", ["-p", "dashboard/tools"]);
}
