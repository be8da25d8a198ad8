// The wrangler.toml that comes with the Worker.

import path from "node:path";
import { parse } from "smol-toml";
import { readText, root } from "../scripts/lib/paths.mjs";

/**
 * The configuration, with absolute paths.
 * @returns {any}
 */
export function readConfig() {
  /** @type {any} */
  const { build: _, ...config } = parse(readText("wrangler.toml"));
  const [database] = config.d1_databases;
  config.main = path.resolve(root, config.main);
  config.assets.directory = path.resolve(root, config.assets.directory);
  database.migrations_dir = path.resolve(root, database.migrations_dir);
  return config;
}
