// `npm test [-- NAME…]` and `npm run test:slow [-- NAME…]`

import { ensureBundle } from "../lib/bundle.mjs";
import { choose, runChecks, suiteChecks } from "../lib/checks.mjs";
import { run } from "../lib/process.mjs";
import { ensureRust, workspaceCrates } from "../lib/rust.mjs";

const SUPPORT = "fencepost-support";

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
    .filter(({ dependencies }) => !dependencies.some(({ name }) => name === SUPPORT))
    .flatMap(({ name }) => ["--exclude", name]);
}

/** @param {string[]} args */
export default async function test(args) {
  /** @type {import("../lib/checks.mjs").Check[]} */
  const quick = [["cargo", () => cargoTest([], "on")], ...(await suiteChecks("test"))];
  /** @type {import("../lib/checks.mjs").Check[]} */
  const slow = [
    ["no-group-commit", async () => cargoTest(["--tests", ...(await serverless())], "off")],
    ...(await suiteChecks("slow")),
  ];
  // A name given to `npm test` stands for all of that part, its slow checks too.
  const checks =
    args[0] === "--slow"
      ? choose(slow, args.slice(1))
      : choose(args.length > 0 ? [...quick, ...slow] : quick, args);
  await ensureRust();
  await ensureBundle();
  return runChecks(checks);
}
