// The Rust client: the shared scenarios, and in the slow tier installation outside the checkout.
// The command's own tests run with the workspace's.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  const example = ["-p", "fencepost", "--example", "scenario-driver"];
  const format = "--message-format=json-render-diagnostics";
  const messages = (await tools.capture("cargo", ["build", ...example, format])).trim().split("\n");
  const driver = messages.map((line) => JSON.parse(line)).findLast((each) => each.executable);
  await tools.run("node", ["clients/scenarios/run.mjs", "rust", "--", driver.executable]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const options = ["--test", "--test-timeout=1800000", "--test-reporter=spec"];
  await tools.run("node", [...options, "clients/rust/tests/install.test.mjs"]);
}
