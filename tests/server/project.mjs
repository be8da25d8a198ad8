// Reads the checkout once, so that a rebuild does not change a server that is running.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "smol-toml";

export const root = resolve(import.meta.dirname, "../..");

/**
 * @typedef {{type: "ESModule" | "CompiledWasm", path: string, contents: string | Uint8Array<ArrayBuffer>}} Module
 */

/**
 * @param {string} file
 * @param {string} path the name it is imported by
 * @returns {Module}
 */
export function readModule(file, path) {
  return file.endsWith(".wasm")
    ? { type: "CompiledWasm", path, contents: new Uint8Array(readFileSync(file)) }
    : { type: "ESModule", path, contents: readFileSync(file, "utf8") };
}

/** The Worker's modules, its entry first. */
export function readBundle() {
  const directory = resolve(root, process.env.FENCEPOST_TEST_BUILD ?? "build");
  if (!existsSync(join(directory, "index.js"))) {
    throw new Error(`There is no Worker in ${directory}. Run \`npm run build:worker\`.`);
  }
  const wasm = readdirSync(directory).filter((name) => name.endsWith(".wasm"));
  return ["index.js", ...wasm].map((name) => readModule(join(directory, name), name));
}

export function readMigrations() {
  const directory = join(root, "migrations");
  return readdirSync(directory)
    .filter((name) => name.endsWith(".sql"))
    .sort()
    .map((name) => ({ name, sql: readFileSync(join(directory, name), "utf8") }));
}

/** @returns {any} */
export function readWranglerConfig() {
  return parse(readFileSync(join(root, "wrangler.toml"), "utf8"));
}
