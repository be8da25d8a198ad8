// `npm run pack:server [-- flags of npm pack]`: the package fencepost-server, with its Worker compiled.

import fs from "node:fs";
import path from "node:path";
import { ensureBundle } from "../lib/bundle.mjs";
import { readFlags } from "../lib/flags.mjs";
import { NODE_MINIMUM } from "../lib/node.mjs";
import { readText, root, tempDir } from "../lib/paths.mjs";
import { handOver } from "../lib/process.mjs";

/** The package is laid out as the checkout is. */
const FILES = [
  ...["LICENSE", "build/index.js", "build/index_bg.wasm", "dashboard/public", "migrations"],
  ...["scripts/lib", "scripts/upgrade", "server", "wrangler.toml"],
];
const DEPENDENCIES = [
  ...["execa", "miniflare", "proper-lockfile", "shlex", "smol-toml", "which", "wrangler"],
  ...["yargs-parser"],
];

/** @param {string[]} args */
export default async function packServer(args) {
  await ensureBundle();
  const dir = await tempDir("package");
  for (const file of FILES) {
    fs.cpSync(path.join(root, file), path.join(dir, file), { recursive: true });
  }
  const { version, license, bin, exports, devDependencies } = JSON.parse(readText("package.json"));
  const manifest = {
    name: "fencepost-server",
    version,
    description: "Fencepost's server, to run locally, test against and deploy",
    license,
    type: "module",
    engines: { node: `>=${NODE_MINIMUM}` },
    bin,
    exports: { ".": exports["./testing"] },
    dependencies: Object.fromEntries(DEPENDENCIES.map((name) => [name, devDependencies[name]])),
  };
  fs.writeFileSync(path.join(dir, "package.json"), JSON.stringify(manifest, null, 2));
  // A relative --pack-destination counts from where the user typed the command.
  const cwd = process.env.INIT_CWD ?? root;
  const destination = readFlags(args)["pack-destination"];
  if (destination) fs.mkdirSync(path.resolve(cwd, String(destination)), { recursive: true });
  return handOver("npm", ["pack", dir, "--loglevel=warn", ...args], { cwd });
}
