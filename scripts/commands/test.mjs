// `npm test [-- NAME…]`, `npm run test:slow [-- NAME…]`, and with --all what .ci/run does.

import { ensureBundle } from "../lib/bundle.mjs";
import { choose, runChecks, suiteChecks } from "../lib/checks.mjs";
import { ensureRust, ensureRustLinters } from "../lib/rust.mjs";
import { applyTestSettings } from "../lib/test-settings.mjs";
import { lintChecks } from "./lint.mjs";

/** @import { Check } from "../lib/checks.mjs" */

/** @param {string[]} args */
export default async function test(args) {
  const quick = await suiteChecks("test");
  const slow = await suiteChecks("slow");
  await applyTestSettings();
  if (args.join() === "--all") return everything([...quick, ...labelled("slow", slow)]);

  // A name given to `npm test` stands for all of that part, its slow checks too.
  const checks =
    args[0] === "--slow"
      ? choose(slow, args.slice(1))
      : choose(args.length > 0 ? [...quick, ...slow] : quick, args);
  await ensureRust();
  await ensureBundle();
  return runChecks(checks);
}

/**
 * The linters run while the Worker is built, since much of that build uses one core. The tests
 * then follow in one list, so that the slow ones do not wait for the last quick one.
 * @param {Check[]} tests
 */
async function everything(tests) {
  await ensureRust();
  await ensureRustLinters();
  const linters = labelled("lint", await lintChecks());
  const built = ensureBundle();
  // Each test reports a failed build.
  built.catch(() => {});
  /** @type {Check[]} */
  const waiting = tests.map(([name, check, lane]) => [
    name,
    (tools) => built.then(() => check(tools)),
    lane,
  ]);
  return runChecks([...linters, ...waiting]);
}

/**
 * @param {string} label
 * @param {Check[]} checks
 * @returns {Check[]}
 */
function labelled(label, checks) {
  return checks.map(([name, check, lane]) => [`${label} ${name}`, check, lane]);
}
