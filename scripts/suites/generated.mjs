// The files that xtask generates must be what their sources make today.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("cargo", ["run", "--quiet", "-p", "xtask", "--", "check"]);
}
