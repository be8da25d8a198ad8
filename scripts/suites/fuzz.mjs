// The fuzz target is outside the workspace, so the workspace's linters do not reach it.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("cargo", ["fmt", "--check"], { cwd: "fuzz" });
  // With the workspace's directory and profile, clippy reuses the dependencies that they share.
  const env = {
    CARGO_TARGET_DIR: process.env.CARGO_TARGET_DIR ?? "../target",
    CARGO_PROFILE_DEV_DEBUG: "false",
  };
  await tools.run("cargo", ["clippy", "--", "-D", "warnings"], { cwd: "fuzz", env });
}
