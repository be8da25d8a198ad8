// The files that xtask generates must be what their sources make today.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run(await tools.cargoBin("xtask", "xtask"), ["check"]);
}
