// What suites need beyond Node and Rust: Python environments, browsers, database servers.

import fs from "node:fs";
import path from "node:path";
import { cached, condaForge } from "./cache.mjs";
import { withLock } from "./lock.mjs";
import { digest, root } from "./paths.mjs";
import { ask, atLeast, Failure, run, step, which } from "./process.mjs";

const PYTHON_MINIMUM = "3.10";

/** A Python that can make environments. Debian's lacks ensurepip until python3-venv is added. */
async function findPython() {
  const probe = "import ensurepip, sys, venv; print(sys.version.split()[0]); print(sys.executable)";
  const [version, executable] = ask("python3", ["-c", probe])?.split("\n") ?? [];
  if (atLeast(version, PYTHON_MINIMUM)) return { version, executable };
  const bin = await condaForge(["python=3.12"]);
  if (bin) return { version: "3.12", executable: path.join(bin, "python") };
  throw new Failure(
    `Install Python ${PYTHON_MINIMUM} or later with its venv module, or micromamba, which fetches it.`,
  );
}

/**
 * The bin directory of a cached Python environment.
 * @param {string} name
 * @param {string[]} requirements arguments of `pip install`
 */
export async function venv(name, requirements) {
  const { version, executable } = await findPython();
  const key = digest([version, executable, ...requirements]);
  const dir = await cached(`venv-${name}-${key}`, async (dir) => {
    step(`Installing ${requirements.join(" ")} into ${dir}`);
    await run(executable, ["-m", "venv", dir]);
    const pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    await run(path.join(dir, "bin", "python"), [...pip, ...requirements]);
  });
  return path.join(dir, "bin");
}

/**
 * Installs the npm packages of a directory, unless that was done from the same lock file.
 * @param {string} dir relative to the checkout
 */
export async function npmPackages(dir) {
  const key = digest([process.platform, process.arch], [`${dir}/package-lock.json`]);
  const stamp = path.join(root, dir, "node_modules", `.installed-${key}`);
  if (fs.existsSync(stamp)) return;
  const flags = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"];
  await run("npm", ["ci", ...flags], { cwd: dir, input: "" });
  fs.writeFileSync(stamp, "");
}

/**
 * @typedef {object} Program
 * @property {string[]} names what it may be called, best first
 * @property {string} [env] a variable by which the user can name it
 * @property {string[]} [dirs] where to look besides PATH; globs are allowed
 * @property {string[]} [apt] Debian packages, installed only when running as root
 * @property {string[]} [conda] conda-forge packages
 */

/**
 * The absolute path of a program, installed if need be.
 * @param {Program} wanted
 */
export async function program({ names, env, dirs = [], apt, conda }) {
  const chosen = env && process.env[env];
  if (chosen) {
    const file = which(chosen);
    if (!file) throw new Failure(`${env} is set to ${chosen}, which is not a program.`);
    return file;
  }
  /** @param {string[]} [where] */
  const look = (where) => names.map((name) => which(name, where)).find(Boolean);
  const installed = () => look() ?? look(fs.globSync(dirs).sort().reverse());

  let found = installed();
  if (!found && apt && process.getuid?.() === 0 && which("apt-get")) {
    await aptInstall(apt).catch((error) => step(error.message));
    found = installed();
  }
  if (!found && conda) {
    const bin = await condaForge(conda);
    if (bin) found = look([bin]);
  }
  if (found) return found;
  const ways = [
    apt ? `install it (on Debian, \`apt install ${apt.join(" ")}\`)` : "install it",
    conda && "install micromamba, which fetches it",
    env && `set ${env} to its path`,
  ];
  throw new Failure(`${names[0]} was not found: ${ways.filter(Boolean).join(", or ")}.`);
}

/** @param {string[]} packages */
function aptInstall(packages) {
  return withLock("apt", async () => {
    step(`Installing ${packages.join(" ")} with apt-get`);
    const flags = ["-qq", "--yes", "-o", "DPkg::Lock::Timeout=300"];
    const env = { DEBIAN_FRONTEND: "noninteractive" };
    // One unreachable source fails the update, and the package may well come from another.
    await run("apt-get", ["update", ...flags]).catch((error) => step(error.message));
    await run("apt-get", ["install", ...flags, "--no-install-recommends", ...packages], { env });
  });
}
