// Applies migrations to the local database.

import fs from "node:fs";
import path from "node:path";
import { readFlags, sharedFlags } from "./flags.mjs";
import { digest, readText } from "./paths.mjs";
import { capture, step } from "./process.mjs";

/**
 * Asking wrangler takes half of a start's time, so it is skipped where the same migrations have
 * been applied to the same database files.
 * @param {string[]} args flags of `wrangler dev`
 */
export async function migrateLocally(args) {
  const chosen = readFlags(args)["persist-to"];
  const storage = chosen ?? ".wrangler/state";
  const stamp = path.join(storage, ".migrated");
  const config = sharedFlags(args);
  const state = () => digest(databaseFiles(storage), ["migrations", "wrangler.toml"]);
  if (config.length === 0 && readText(stamp) === state()) return;

  step("Applying migrations");
  const where = ["--local", ...(chosen ? [`--persist-to=${chosen}`] : []), ...config];
  await capture("wrangler", ["d1", "migrations", "apply", "DB", "--force", ...where]);
  if (config.length === 0) fs.writeFileSync(stamp, state());
}

/**
 * Tells each database file from one that has taken its place.
 * @param {string} storage
 */
function databaseFiles(storage) {
  const files = fs.globSync("*/d1/*/*.sqlite", { cwd: storage }).sort();
  return files.map((file) => {
    const { ino, birthtimeMs } = fs.statSync(path.join(storage, file));
    return `${file} ${ino} ${birthtimeMs}`;
  });
}
