// `npm run exec -- [--build] COMMAND ARGS`: any command, with the project's Node and Rust on PATH.

import { ensureBundle } from "../lib/bundle.mjs";
import { Failure, handOver } from "../lib/process.mjs";
import { ensureRust } from "../lib/rust.mjs";

/** @param {string[]} args */
export default async function exec(args) {
  const build = args[0] === "--build";
  const [command, ...rest] = args.slice(build ? 1 : 0);
  if (!command) throw new Failure("Usage: npm run exec -- [--build] COMMAND [ARGS]");
  await ensureRust();
  if (build) await ensureBundle();
  return handOver(command, rest);
}
