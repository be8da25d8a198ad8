// The test server and the faulty proxy themselves.

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await tools.run("node", ["--test", "tests/server/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("tsc", ["-p", "tests/server"]);
}
