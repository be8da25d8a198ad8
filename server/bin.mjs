#!/usr/bin/env node
// `fencepost-server`. From a checkout or a git URL it starts before any other package is installed,
// so what it imports statically uses only Node 20's own modules.

import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { runMain } from "../scripts/lib/messages.mjs";
import { cache, digest, isSource, root } from "../scripts/lib/paths.mjs";

await runMain(async (args) => {
  // npm leaves the lock file out of sources that it installs, and that tells them from a checkout.
  const isInstalled = isSource && !fs.existsSync(path.join(root, "package-lock.json"));
  const packed = isInstalled ? findPackage() : undefined;
  const home = packed ?? (isInstalled ? copy() : root);
  /** @param {string} file */
  const load = (file) => import(pathToFileURL(path.join(home, file)).href);
  if (isSource && !packed) (await load("scripts/lib/packages.mjs")).ensurePackages();

  const node = await (await load("scripts/lib/node.mjs")).findNode();
  if (node === process.execPath) return (await load("server/cli.mjs")).main(args);
  const { handOver } = await load("scripts/lib/process.mjs");
  return handOver(node, ["--", path.join(root, "server/bin.mjs"), ...args], { cwd: process.cwd() });
});

/** The server package, if it is installed too. It has the same command, and npm may link either. */
function findPackage() {
  const places = createRequire(import.meta.url).resolve.paths("fencepost-server") ?? [];
  return places
    .map((modules) => path.join(modules, "fencepost-server"))
    .find((dir) => fs.existsSync(path.join(dir, "build/index_bg.wasm")));
}

/** Installed sources are built in the cache, which outlasts `npm ci` and can be written to. */
function copy() {
  const entries = fs.readdirSync(root).filter((name) => name !== "node_modules");
  const home = path.join(cache, `server-${digest([], entries.sort())}`);
  if (fs.existsSync(home)) return home;
  fs.mkdirSync(cache, { recursive: true });
  const aside = fs.mkdtempSync(`${home}-`);
  try {
    for (const name of entries) {
      fs.cpSync(path.join(root, name), path.join(aside, name), { recursive: true });
    }
    fs.renameSync(aside, home);
  } catch (error) {
    fs.rmSync(aside, { recursive: true });
    // Another command may have made the same copy meanwhile.
    if (!fs.existsSync(home)) throw error;
  }
  return home;
}
