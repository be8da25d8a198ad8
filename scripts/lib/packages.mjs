// Installs the npm packages. This runs before there are any, so it uses only Node 20's own modules.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Failure, step } from "./messages.mjs";
import { digest, root } from "./paths.mjs";

const MODULES = path.join(root, "node_modules");
const FLAGS = ["--no-save", "--no-audit", "--no-fund", "--include=dev", "--include=optional"];

/**
 * Brings node_modules in line with the lock file. The packages are installed aside and moved in
 * whole, so a running server is not left without them, and two commands at once need no lock.
 */
export function ensurePackages() {
  // workerd, esbuild, biome and tsc are native programs, chosen by platform at install time.
  const stamp = `.installed-${digest([process.platform, process.arch], ["package-lock.json"])}`;
  const current = () => fs.existsSync(path.join(MODULES, stamp));
  if (current()) return;

  step("Installing npm packages");
  fs.mkdirSync(path.join(root, "build"), { recursive: true });
  const aside = fs.mkdtempSync(path.join(root, "build", ".packages-"));
  try {
    for (const name of ["package.json", "package-lock.json", ".npmrc"]) {
      const file = path.join(root, name);
      if (fs.existsSync(file)) fs.copyFileSync(file, path.join(aside, name));
    }
    const install = ["install", "--prefix", aside, "--loglevel=error", ...FLAGS];
    const { status, error } = spawnSync("npm", install, { stdio: ["ignore", 2, 2] });
    if (status !== 0) throw new Failure(`npm install failed: ${error ?? `status ${status}`}`);
    fs.writeFileSync(path.join(aside, "node_modules", stamp), "");
    if (current()) return;
    if (fs.existsSync(MODULES)) fs.renameSync(MODULES, path.join(aside, "replaced"));
    fs.renameSync(path.join(aside, "node_modules"), MODULES);
  } finally {
    fs.rmSync(aside, { recursive: true });
  }
}
