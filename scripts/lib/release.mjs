// The Worker of the last release, for tests of a rollout. No compiled Wasm is committed.

import fs from "node:fs";
import path from "node:path";
import { cached } from "./cache.mjs";
import { Failure, step } from "./process.mjs";

/** The release whose Worker must stay correct on the current schema. */
export const RELEASE = "f3ba112";

/**
 * The directory of its bundle, in the tool cache.
 * @param {import("./tools.mjs").Tools} tools
 */
export function releaseBundle(tools) {
  return cached(`worker-${RELEASE}`, (dir) => buildRelease(tools, dir));
}

/**
 * Builds the release from git history, with its own scripts, and puts its bundle into `dir`.
 * @param {import("./tools.mjs").Tools} tools
 * @param {string} dir
 */
async function buildRelease(tools, dir) {
  step(`Building the Worker of the release ${RELEASE} into ${dir}`);
  const source = await tools.tempDir("release");
  const archive = path.join(source, "source.tar");
  await tools.run("git", ["archive", "--output", archive, RELEASE]).catch(() => {
    throw new Failure(
      `This checkout lacks the commit ${RELEASE}. In a shallow clone, run: git fetch --unshallow`,
    );
  });
  await tools.run("tar", ["-xf", archive], { cwd: source });
  await tools.run("node", ["scripts/run.mjs", "build", "--quick"], { cwd: source });
  fs.cpSync(path.join(source, "build"), dir, { recursive: true });
}
