// `npm test [-- NAME…]` and `npm run test:slow [-- NAME…]`

import os from "node:os";
import { ensureBundle } from "../lib/bundle.mjs";
import { choose, runChecks, suiteChecks } from "../lib/checks.mjs";
import { run } from "../lib/process.mjs";
import { ensureRust, workspaceCrates } from "../lib/rust.mjs";

const SUPPORT = "fencepost-support";

/**
 * Always with --workspace, since a smaller choice of crates would compile them with other features.
 * @param {string[]} args
 * @param {"on" | "off"} groupCommit
 */
function cargoTest(args, groupCommit) {
  const env = { FENCEPOST_TEST_GROUP_COMMIT: groupCommit };
  return run("cargo", ["test", "--workspace", "--no-fail-fast", ...args], { env });
}

/** The test programs that start a server. No other can tell whether group commit is on. */
async function programsWithServers() {
  const crates = await workspaceCrates();
  return crates
    .filter(({ dependencies }) => dependencies.some(({ name }) => name === SUPPORT))
    .flatMap(({ targets }) => targets.filter(({ kind }) => kind.includes("test")))
    .flatMap(({ name }) => ["--test", name]);
}

/** @param {string[]} args */
export default async function test(args) {
  /** @type {import("../lib/checks.mjs").Check[]} */
  const quick = [["cargo", () => cargoTest([], "on")], ...(await suiteChecks("test"))];
  /** @type {import("../lib/checks.mjs").Check[]} */
  const slow = [
    ["no-group-commit", async () => cargoTest(await programsWithServers(), "off")],
    ...(await suiteChecks("slow")),
  ];
  // A name given to `npm test` stands for all of that part, its slow checks too.
  const checks =
    args[0] === "--slow"
      ? choose(slow, args.slice(1))
      : choose(args.length > 0 ? [...quick, ...slow] : quick, args);
  // Tests on workerd spend much of their time waiting, so a small machine can run more at once.
  process.env.RUST_TEST_THREADS ??= `${Math.max(4, os.availableParallelism())}`;
  await ensureRust();
  await ensureBundle();
  return runChecks(checks);
}
