// `npm test [-- NAME…]`

import { ensureBundle } from "../lib/bundle.mjs";
import { choose, runChecks, suiteChecks } from "../lib/checks.mjs";
import { run } from "../lib/process.mjs";
import { ensureRust, workspaceCrates } from "../lib/rust.mjs";

const HARNESS = "fencepost-harness";

/**
 * @param {string[]} args
 * @param {"on" | "off"} groupCommit
 */
function cargoTest(args, groupCommit) {
  const env = { FENCEPOST_TEST_GROUP_COMMIT: groupCommit };
  return run("cargo", ["test", "--workspace", "--no-fail-fast", ...args], { env });
}

/** The crates whose tests start no server, and so cannot tell whether group commit is on. */
async function serverless() {
  const crates = await workspaceCrates();
  return crates
    .filter(({ dependencies }) => !dependencies.some(({ name }) => name === HARNESS))
    .flatMap(({ name }) => ["--exclude", name]);
}

/** @param {string[]} names */
export default async function test(names) {
  const checks = choose(
    [
      ["cargo", () => cargoTest([], "on")],
      ["no-group-commit", async () => cargoTest(["--tests", ...(await serverless())], "off")],
      ...(await suiteChecks("test")),
    ],
    names,
  );
  await ensureRust();
  await ensureBundle();
  return runChecks(checks);
}
