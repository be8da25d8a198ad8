// The dashboard in Chromium, against the built Worker. Its tests share one process, and so one
// browser and server.

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const options = ["--test", "--test-isolation=none"];
  await tools.run("node", [...options, "dashboard/tests/*.test.mjs"]);
  await tools.run("node", [...options, "dashboard/tests/slow/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("tsc", ["-p", "dashboard"]);
  await tools.run("tsc", ["-p", "dashboard/tools"]);
}
