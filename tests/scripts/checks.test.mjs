// `npm test`, over stand-in suites and a stand-in cargo.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Project } from "./project.mjs";

const CARGO = `
  const packages = [
    { name: "pure", dependencies: [] },
    { name: "http", dependencies: [{ name: "fencepost-harness" }] },
  ];
  if (args[0] === "metadata") console.log(JSON.stringify({ packages }));
  else console.log("group commit", process.env.FENCEPOST_TEST_GROUP_COMMIT, ...args);`;

function withSuites(t) {
  const project = Project.for(t, { packages: false });
  project.fake("node_modules/.bin/cargo", CARGO);
  fs.rmSync(project.path("scripts/suites"), { recursive: true });
  project.write("scripts/suites/bad.mjs", `export const test = (tools) => tools.run("false");`);
  project.write("scripts/suites/good.mjs", `export const test = (tools) => tools.run("true");`);
  return (...names) => project.npm(["test", "--", ...names]);
}

test("a failing suite fails the run, and later suites still run", async (t) => {
  const output = await withSuites(t)().fails();
  assert.match(output, /FAILED +bad .*\n +ok +good .*\n3 of 4 passed; failed: bad\n$/);
});

test("the crates that start a server are tested again with group commit off", async (t) => {
  const output = await withSuites(t)("cargo", "no-group-commit").succeeds();
  assert.match(output, /^group commit on test --workspace --no-fail-fast$/m);
  assert.match(output, /^group commit off test --workspace .* --exclude pure$/m);
});

test("an unknown name is refused with the names to choose from", async (t) => {
  assert.match(await withSuites(t)("god").fails(), /no "god"\. Choose from: .*good/);
});
