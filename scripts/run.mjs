// The entry of every npm script. It starts on whatever Node is at hand and before any package is
// installed, so what it imports statically uses only Node 18's own modules.

import { ensurePackages, findNode } from "./lib/node.mjs";
import { root } from "./lib/paths.mjs";
import { Failure, handOver } from "./lib/process.mjs";

const COMMANDS = ["start", "test", "lint", "build", "deploy", "demo", "exec"];

/** @param {string[]} argv */
async function main([command, ...args]) {
  if (!COMMANDS.includes(command)) {
    throw new Failure(`Usage: node scripts/run.mjs ${COMMANDS.join("|")} [ARGS]`);
  }
  if (process.platform === "win32") throw new Failure("On Windows, run this inside WSL.");
  process.chdir(root);
  const node = await findNode();
  if (node !== process.execPath) return handOver(node, ["scripts/run.mjs", command, ...args]);

  process.env.CLOUDFLARE_CF_FETCH_ENABLED ??= "false";
  process.env.WRANGLER_SEND_METRICS ??= "false";
  await ensurePackages();
  return (await import(`./commands/${command}.mjs`)).default(args);
}

try {
  process.exitCode = (await main(process.argv.slice(2))) ?? 0;
} catch (error) {
  console.error(error instanceof Failure ? `error: ${error.message}` : error);
  process.exitCode = 1;
}
