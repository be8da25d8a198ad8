// More seeds of the simulation, and each mutant put to each checker alone.

export const lane = "idle";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const test = ["test", "--workspace", "--test", "simulation"];
  // Other checks wait for cargo's lock, so the compilation keeps its priority.
  await tools.run("cargo", [...test, "--no-run"]);
  await tools.run("nice", ["-n", "19", "cargo", ...test, "--", "--ignored"]);
}
