// More seeds of the simulation, and each mutant put to each checker alone.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.run("cargo", ["test", "--workspace", "--test", "simulation", "--", "--ignored"]);
}
