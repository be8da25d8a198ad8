// The workspace's tests, with the API tests in process.

import { LEFT_TO_WORKERD } from "./workerd.mjs";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  const skips = LEFT_TO_WORKERD.map((name) => `--skip=${name}`);
  // Always with --workspace, since fewer crates would be compiled again with other features.
  await tools.run("cargo", ["test", "--workspace", "--no-fail-fast", "--", ...skips]);
}
