// A short run of clients on a bad network, against a server that is killed.

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  await tools.run("cargo", ["test", "--workspace", "--test", "short_run", "--", "--ignored"]);
}
