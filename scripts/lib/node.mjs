// A Node that wrangler accepts.

import path from "node:path";
import { condaForge } from "./cache.mjs";
import { atLeast, Failure, putFirstOnPath } from "./process.mjs";

export const NODE_MINIMUM = "22.19";

/** The Node to run on: this one if it is new enough, else conda-forge's, put first on PATH. */
export async function findNode() {
  if (atLeast(process.version, NODE_MINIMUM)) return process.execPath;
  const bin = await condaForge(["nodejs=24"]);
  if (!bin) {
    throw new Failure(
      `Fencepost needs Node ${NODE_MINIMUM} or later, and this is ${process.version}. ` +
        "Install a newer Node (https://nodejs.org), or micromamba, which fetches one.",
    );
  }
  putFirstOnPath(bin);
  return path.join(bin, "node");
}
