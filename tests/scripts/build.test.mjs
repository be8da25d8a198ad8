import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Project } from "./project.mjs";

/** Counts its runs and "compiles" src/marker, until a file named hold is gone. */
const WORKER_BUILD = `
  fs.appendFileSync("builds", "x");
  console.log("compiling");
  const out = args[args.indexOf("--out-dir") + 1];
  fs.mkdirSync(out, { recursive: true });
  fs.copyFileSync("src/marker", out + "/index.js");
  if (fs.readFileSync("src/marker", "utf8") === "broken") process.exit(1);
  fs.copyFileSync("src/marker", out + "/index_bg.wasm");
  const wait = () => fs.readFileSync("hold", "utf8") && setTimeout(wait, 50);
  wait();`;

function withFakeBuildTools(t) {
  const project = Project.for(t, { packages: false });
  const lock = ["worker", "wasm-bindgen"].map((name) => `name = "${name}"\nversion = "1.0.0"\n`);
  project.write("Cargo.lock", lock.join(""));
  project.write("cache/wasm-bindgen-cli-1.0.0/.installed", "");
  project.write("cache/worker-build-1.0.0/.installed", "");
  project.fake("cache/worker-build-1.0.0/bin/worker-build", WORKER_BUILD);
  project.fake("node_modules/.bin/wasm-opt", "");
  project.write("src/marker", "first");
  project.write("hold", "");
  const env = { FENCEPOST_CACHE: project.path("cache") };
  return {
    project,
    build: (...args) => project.npm(["run", "build:worker", "--", ...args], env),
    builds: () => project.read("builds").length,
  };
}

test("a build with nothing changed is skipped", async (t) => {
  const { build, builds } = withFakeBuildTools(t);
  await build().succeeds();
  await build().succeeds();
  assert.equal(builds(), 1);
});

test("a changed source file is built", async (t) => {
  const { project, build } = withFakeBuildTools(t);
  await build().succeeds();
  project.write("src/marker", "second");
  await build().succeeds();
  assert.equal(project.read("build/index.js"), "second");
});

test("a quick build does not pass for a release build", async (t) => {
  const { build, builds } = withFakeBuildTools(t);
  await build("--quick").succeeds();
  await build().succeeds();
  assert.equal(builds(), 2);
});

test("a failed build leaves the last bundle whole", async (t) => {
  const { project, build } = withFakeBuildTools(t);
  await build().succeeds();
  project.write("src/marker", "broken");
  await build().fails();
  assert.equal(project.read("build/index.js"), "first");
});

test("a build waits for one under way and takes its result", async (t) => {
  const { project, build, builds } = withFakeBuildTools(t);
  project.write("hold", "yes");
  const first = build();
  await first.prints(/compiling/);
  const second = build();
  await second.prints(/Waiting for another command/);
  project.write("hold", "");
  await Promise.all([first.succeeds(), second.succeeds()]);
  assert.equal(builds(), 1);
});

test("a build that was killed does not block the next", async (t) => {
  const { project, build } = withFakeBuildTools(t);
  project.write("hold", "yes");
  const killed = build();
  await killed.prints(/compiling/);
  await killed.kill();
  // Its lock lapses when it has not been touched for a while.
  const [lock] = fs.globSync("cache/locks/build-*", { cwd: project.dir });
  fs.utimesSync(project.path(lock), 1, 1);
  project.write("hold", "");
  await build().succeeds();
  assert.equal(project.read("build/index.js"), "first");
});
