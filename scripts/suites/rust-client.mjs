// The Rust client: the shared scenarios, then installation outside the checkout.
// The command's own tests run with the workspace's.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  const example = ["-p", "fencepost", "--example", "scenario-driver"];
  await tools.run("cargo", ["build", ...example]);
  const driver = ["cargo", "run", "--quiet", ...example];
  await tools.run("node", ["clients/scenarios/run.mjs", "rust", "--", ...driver]);
  const options = ["--test", "--test-timeout=1800000", "--test-reporter=spec"];
  await tools.run("node", [...options, "clients/rust/tests/install.test.mjs"]);
}
