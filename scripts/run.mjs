// The entry of every npm script. It starts on whatever Node is at hand and before any package is
// installed, so what it imports statically uses only Node 20's own modules.

import path from "node:path";
import { Failure, runMain } from "./lib/messages.mjs";
import { ensurePackages } from "./lib/packages.mjs";
import { root } from "./lib/paths.mjs";

const COMMANDS = ["start", "test", "lint", "build", "deploy", "pack-server", "demo", "exec"];

await runMain(async ([command, ...args]) => {
  if (!COMMANDS.includes(command)) {
    throw new Failure(`Usage: node scripts/run.mjs ${COMMANDS.join("|")} [ARGS]`);
  }
  if (process.platform === "win32") throw new Failure("On Windows, run this inside WSL.");
  process.chdir(root);
  ensurePackages();
  const { handOver, putFirstOnPath } = await import("./lib/process.mjs");
  const node = await (await import("./lib/node.mjs")).findNode();
  // Without `--`, Node takes a later --env-file for itself.
  if (node !== process.execPath) return handOver(node, ["--", "scripts/run.mjs", command, ...args]);

  process.env.CLOUDFLARE_CF_FETCH_ENABLED ??= "false";
  process.env.WRANGLER_SEND_METRICS ??= "false";
  putFirstOnPath(path.join(root, "node_modules", ".bin"));
  return (await import(`./commands/${command}.mjs`)).default(args);
});
