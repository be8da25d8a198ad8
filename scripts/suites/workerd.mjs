// All of tests/api on workerd and D1, with the tests that are too slow for `npm test`.

/** Modules of tests/api that are mostly on workerd whatever the back end. Only this check runs them. */
export const LEFT_TO_WORKERD = [
  "costs::",
  "faults::sizes::",
  "faults::termination::",
  "input::oversized::",
];

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const env = { FENCEPOST_TEST_BACKEND: "workerd" };
  // With --workspace, cargo uses what `npm test` has compiled.
  const args = ["test", "--workspace", "--test", "api", "--", "--include-ignored"];
  await tools.run("cargo", args, { env });
}
