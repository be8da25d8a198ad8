// `npm test`, over stand-in suites and a stand-in cargo.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Project } from "./project.mjs";

function withSuites(t, suites = {}) {
  const project = Project.for(t, { packages: false });
  for (const tool of ["cargo", "biome", "tsc"]) project.fake(`node_modules/.bin/${tool}`, "");
  fs.rmSync(project.path("scripts/suites"), { recursive: true });
  project.write("scripts/suites/bad.mjs", `export const test = (tools) => tools.run("false");`);
  project.write("scripts/suites/good.mjs", `export const test = (tools) => tools.run("true");`);
  for (const [name, text] of Object.entries(suites)) {
    project.write(`scripts/suites/${name}.mjs`, text);
  }
  return (...names) => project.npm(["test", "--", ...names]);
}

test("a failing suite fails the run, and later suites still run", async (t) => {
  const run = withSuites(t)();
  await run.fails();
  assert.match(
    run.stdout,
    /FAILED +bad .*\n +ok +good .*\nbad: error: Command failed with exit code 1: false\n1 of 2 passed; failed: bad\n$/,
  );
});

test("the summary names the tests that failed, however much was printed since", async (t) => {
  const panic = "thread 'loss::revoked' panicked at loss.rs:7:5:\nwaited 60 s";
  const printing = (text, status) =>
    `export const test = (tools) => tools.run("sh", ["-c", "cat >&2; seq 500; exit ${status}"],
      { input: ${JSON.stringify(`${text}\n`)} });`;
  const run = withSuites(t, { bad: printing(panic, 1), good: printing("error: expected", 0) })();
  await run.fails();
  const summary = run.stdout.split("\nSummary\n")[1];
  assert.ok(summary.includes(`\nbad: ${panic}\nbad: error: Command failed`), summary);
  assert.doesNotMatch(summary, /expected/);
});

test("an unknown name is refused with the names to choose from", async (t) => {
  assert.match(await withSuites(t)("god").fails(), /no "god"\. Choose from: .*good/);
});

const TIERED = `
  export const test = (tools) => tools.run("echo", ["the quick half"]);
  export const slow = (tools) => tools.run("echo", ["the slow half"]);`;

test("slow checks run when asked for, by tier or by name", async (t) => {
  const npmTest = withSuites(t, { bad: "", tiered: TIERED });
  const halves = async (...args) => (await npmTest(...args).succeeds()).match(/\w+(?= half)/g);
  assert.deepEqual(await halves(), ["quick"]);
  assert.deepEqual(await halves("--slow"), ["slow"]);
  assert.deepEqual(await halves("tiered"), ["quick", "slow"]);
});

test("--all runs the linters and both tiers, past a failure", async (t) => {
  const tiered = `${TIERED}\nexport const lint = (tools) => tools.run("false");`;
  const run = withSuites(t, { tiered })("--all");
  await run.fails();
  assert.deepEqual(run.stdout.match(/\w+(?= half)/g), ["quick", "slow"]);
  assert.match(run.stdout, /ok +lint clippy /);
  assert.match(run.stdout, /; failed: lint tiered, bad\n$/);
});

test("background suites run together, and their output is kept apart", async (t) => {
  const meeting = (own, other, status) => `
    export const lane = "background";
    export const test = (tools) => tools.run("sh", ["-c",
      "echo ${own} 1; touch ${own}; until [ -e ${other} ]; do sleep 0.1; done; echo ${own} 2 >&2; exit ${status}"]);`;
  const suites = { bad: meeting("left", "right", 3), good: meeting("right", "left", 0) };
  const run = withSuites(t, suites)();
  await run.fails();
  assert.match(run.stdout, /^left 1\nleft 2\nerror: Command failed with exit code 3: sh /m);
  assert.match(run.stdout, /^right 1\nright 2$/m);
  assert.match(run.stdout, /1 of 2 passed; failed: bad\n$/);
});

test("an idle suite runs even while the background is full", async (t) => {
  const suite = (lane, script) => `
    export const lane = "${lane}";
    export const test = (tools) => tools.run("sh", ["-c", "${script}"]);`;
  const waiting = suite("background", "until [ -e done ]; do sleep 0.1; done");
  const suites = {
    bad: suite("idle", "touch done; exit 3"),
    good: waiting,
    x: waiting,
    y: waiting,
  };
  const run = withSuites(t, suites)();
  await run.fails();
  assert.match(run.stdout, /3 of 4 passed; failed: bad\n$/);
});
