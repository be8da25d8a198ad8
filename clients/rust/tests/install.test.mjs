// The crate, from `cargo package` and from a git URL, installed and used outside the checkout.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { cache, root, tempDir } from "../../../scripts/lib/paths.mjs";
import { startServer } from "../../../tests/server/serve.mjs";

const outside = await tempDir("rust-install");
const server = await startServer();
after(() => server.stop());

const env = {
  // Under a git hook these would point git at the checkout.
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_(?!SSL)/.test(name))),
  FENCEPOST_URL: server.url,
  FENCEPOST_KEY: server.key,
  CARGO_TARGET_DIR: path.join(outside, "target"),
  // The dependencies are compiled once, and kept with the tools.
  CARGO_BUILD_BUILD_DIR: path.join(cache, "rust-client-dependencies"),
  CARGO_INCREMENTAL: "0",
  CARGO_PROFILE_DEV_DEBUG: "false",
};

async function run(cwd, program, ...args) {
  fs.mkdirSync(cwd, { recursive: true });
  return (await promisify(execFile)(program, args, { cwd, env })).stdout;
}

/** Runs the examples with the command and the library that `source` names to cargo. */
async function installAndUse(name, ...source) {
  const project = path.join(outside, name);
  const named = source[0] === "--git" ? [...source, "fencepost"] : source;
  await run(project, "cargo", "install", "--debug", "--locked", "--root", project, ...named);
  const cli = path.join(project, "bin/fencepost");
  await run(project, cli, "run", name, "--", cli, "put", "greeting", "hello");
  assert.equal(await run(project, cli, "get", name, "greeting"), "hello\n");

  await run(project, "cargo", "init", "--vcs", "none");
  await run(project, "cargo", "add", "--no-default-features", ...named);
  fs.copyFileSync(path.join(root, "examples/reassign.rs"), path.join(project, "src/main.rs"));
  assert.match(await run(project, "cargo", "run"), /^the report is by worker-2$/m);
  assert.doesNotMatch(fs.readFileSync(path.join(project, "Cargo.lock"), "utf8"), /clap|worker/);
  await run(project, "cargo", "clean", "--package", "fencepost", "--package", name);
}

test("the crate installs from its package", async () => {
  await run(root, "cargo", "package", "-p", "fencepost", "--no-verify", "--allow-dirty");
  const packages = path.join(env.CARGO_TARGET_DIR, "package");
  const [archive] = fs.globSync(path.join(packages, "*.crate"));
  const unpacked = path.join(outside, "unpacked");
  await run(unpacked, "tar", "--strip-components=1", "-xzf", archive);
  await installAndUse("from-package", "--path", unpacked);
});

test("the crate installs from a git URL", async () => {
  const clone = path.join(outside, "repository");
  const git = (...args) => run(clone, "git", "-c", "user.name=test", ...args);
  await git("init");
  await git("--work-tree", root, "add", "--all");
  await git("-c", "user.email=test@example.invalid", "commit", "-nm", "Work tree", "--no-gpg-sign");
  await installAndUse("from-git", "--git", pathToFileURL(clone).href);
});
