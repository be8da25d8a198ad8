// The benchmark's own parts. Its figures are judged by `npm run bench`, never by a test.

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await tools.run("node", ["--test", "bench/tests/*.test.mjs"]);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run("tsc", ["-p", "bench"]);
}
