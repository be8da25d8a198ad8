// The tool cache: one directory a tool and version, used only once its install has finished.

import fs from "node:fs";
import path from "node:path";
import { withLock } from "./lock.mjs";
import { cache, digest } from "./paths.mjs";
import { Failure, run, step, which } from "./process.mjs";

/**
 * The cache directory of this name, filled by `install` unless an earlier run finished it.
 * Installs happen in place, because conda and Python environments cannot be moved.
 * @param {string} name
 * @param {(dir: string) => Promise<void>} install must create `dir`
 */
export async function cached(name, install) {
  const dir = path.join(cache, name);
  const finished = path.join(dir, ".installed");
  if (fs.existsSync(finished)) return dir;
  await withLock(name, async () => {
    if (fs.existsSync(finished)) return;
    fs.rmSync(dir, { recursive: true, force: true });
    await install(dir);
    fs.writeFileSync(finished, "");
  });
  return dir;
}

/**
 * The bin directory of an environment with these conda-forge packages. Undefined if it cannot
 * be had, so that the caller can try something else.
 * @param {string[]} packages
 */
export async function condaForge(packages) {
  const name = `conda-${packages[0].split("=")[0]}-${digest(packages)}`;
  try {
    const dir = await cached(name, async (dir) => {
      // A shell set up by `micromamba shell init` has a function of that name, and MAMBA_EXE.
      const micromamba = which("micromamba") ?? process.env.MAMBA_EXE;
      if (!micromamba) throw new Failure("micromamba is not on PATH");
      step(`Installing ${packages.join(" ")} from conda-forge into ${dir}`);
      const channel = ["--override-channels", "--channel", "conda-forge"];
      const create = ["create", "--yes", "--quiet", "-p", dir, ...channel, ...packages];
      await run(micromamba, create, { stdout: 2 });
    });
    return path.join(dir, "bin");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    step(`No ${packages[0]} from conda-forge: ${error.message}`);
    return undefined;
  }
}
