// The fuzz target is outside the workspace, so the workspace's linters do not reach it.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("cargo", ["fmt", "--check"], { cwd: "fuzz" });
  await tools.run("cargo", ["clippy", "--", "-D", "warnings"], { cwd: "fuzz" });
}
