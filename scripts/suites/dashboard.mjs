// The dashboard in Chromium, against the built Worker. Its tests share one process, and so one
// browser and server.

export const background = true;

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await tools.run("node", ["--test", "--test-isolation=none", "dashboard/tests/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("tsc", ["-p", "dashboard"]);
  await tools.run("tsc", ["-p", "dashboard/tools"]);
}
