// The Rust client: the shared scenarios, and in the slow tier the command's slow tests and
// installation outside the checkout. The command's other tests run with the workspace's.

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  const driver = await tools.cargoBin("fencepost", "scenario-driver");
  await tools.run("node", ["clients/scenarios/run.mjs", "rust", "--", driver]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.run("cargo", ["test", "--workspace", "--test", "cli", "--", "--ignored"]);
  const options = ["--test", "--test-timeout=1800000", "--test-reporter=spec"];
  await tools.run("node", [...options, "clients/rust/tests/install.test.mjs"]);
}
