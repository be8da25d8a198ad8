// Where things are, and digests of them.

import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = path.resolve(fileURLToPath(import.meta.url), "../../..");

/** False in the server package, which has the compiled Worker in place of its sources. */
export const isSource = fs.existsSync(path.join(root, "Cargo.toml"));

/** Tools live outside the checkout, so that every clone shares them. */
export const cache = path.resolve(
  process.env.FENCEPOST_CACHE ||
    path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache"), "fencepost"),
);

/** @type {string[]} */
const temporary = [];
process.on("exit", () => {
  for (const dir of temporary) fs.rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
});

/** @param {string} entry a file or directory */
export function removeAtExit(entry) {
  temporary.push(entry);
  return entry;
}

/**
 * A new directory that is removed when this process exits.
 * @param {string} prefix
 */
export async function tempDir(prefix, parent = os.tmpdir()) {
  return removeAtExit(fs.mkdtempSync(path.join(parent, `fencepost-${prefix}-`)));
}

/**
 * A file's text, or "" if there is no such file.
 * @param {string} file absolute, or relative to the checkout
 */
export function readText(file) {
  const full = path.resolve(root, file);
  return fs.existsSync(full) ? fs.readFileSync(full, "utf8") : "";
}

/**
 * A short digest of some words and of the names and contents of files and directories.
 * @param {string[]} words
 * @param {string[]} [paths] relative to the checkout
 */
export function digest(words, paths = []) {
  const hash = createHash("sha256").update(JSON.stringify(words));
  for (const file of paths.flatMap(filesUnder)) {
    const content = fs.readFileSync(path.join(root, file));
    hash.update(`\0${file}\0${content.length}\0`).update(content);
  }
  return hash.digest("hex").slice(0, 16);
}

/**
 * @param {string} entry
 * @returns {string[]}
 */
function filesUnder(entry) {
  const full = path.join(root, entry);
  const stat = fs.statSync(full, { throwIfNoEntry: false });
  if (!stat) return [];
  if (!stat.isDirectory()) return [entry];
  const names = fs.readdirSync(full).sort();
  return names.flatMap((name) => filesUnder(path.join(entry, name)));
}
