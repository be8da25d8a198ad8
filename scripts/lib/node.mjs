// A Node that wrangler accepts, and the npm packages.

import fs from "node:fs";
import path from "node:path";
import { condaForge } from "./cache.mjs";
import { withLock } from "./lock.mjs";
import { digest, readText, root } from "./paths.mjs";
import { atLeast, Failure, putFirstOnPath, run, step } from "./process.mjs";

const MINIMUM = "22.19";

/** The Node to run on: this one if it is new enough, else conda-forge's, put first on PATH. */
export async function findNode() {
  if (atLeast(process.version, MINIMUM)) return process.execPath;
  const bin = await condaForge(["nodejs=24"]);
  if (!bin) {
    throw new Failure(
      `wrangler needs Node ${MINIMUM} or later, and this is ${process.version}. ` +
        "Install a newer Node (https://nodejs.org), or micromamba, which fetches one.",
    );
  }
  putFirstOnPath(bin);
  return path.join(bin, "node");
}

/** Brings node_modules in line with the lock file, and puts its programs on PATH. */
export async function ensurePackages() {
  const stamp = path.join(root, "node_modules", ".installed");
  // workerd, esbuild, biome and tsc are native programs, chosen by platform at install time.
  const wanted = digest([process.platform, process.arch], ["package-lock.json"]);
  if (readText(stamp) !== wanted) {
    await withLock(`packages-${digest([root])}`, async () => {
      if (readText(stamp) === wanted) return;
      step("Installing npm packages");
      // Not `npm ci`, which would first delete the packages under a server that is running.
      const include = ["--include=dev", "--include=optional"];
      await run("npm", ["install", "--no-save", "--no-audit", "--no-fund", ...include]);
      fs.writeFileSync(stamp, wanted);
    });
  }
  putFirstOnPath(path.join(root, "node_modules", ".bin"));
}
