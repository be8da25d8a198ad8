// `npm run deploy [-- flags of wrangler deploy]`. Every step is safe to repeat.

import { ensureBundle } from "../lib/bundle.mjs";
import { configFlags, flagValue, forward, wantsHelp } from "../lib/flags.mjs";
import { ensureKey, keyExpression } from "../lib/keys.mjs";
import { capture, Failure, handOver, run, step } from "../lib/process.mjs";

/** @param {string[]} args */
export default async function deploy(args) {
  if (wantsHelp(args)) return handOver("wrangler", ["deploy", "--help"]);
  // npm keeps a flag that comes before `--` for itself, and one who typed it expects no deploy.
  const npmDryRun = process.env.npm_config_dry_run === "true";
  const dryRun = args.some((arg) => /^--dry-?run(=true)?$/i.test(arg));
  await ensureBundle();

  if (dryRun || npmDryRun) {
    await run("wrangler", ["deploy", ...args, ...(dryRun ? [] : ["--dry-run"])]);
    step("Dry run: nothing was deployed, migrated or set");
    return 0;
  }
  step("Deploying the Worker; the first deploy creates the database");
  await run("wrangler", ["deploy", ...args]);

  step("Applying migrations");
  const migrate = ["d1", "migrations", "apply", "DB", "--remote", "--force"];
  await run("wrangler", [...migrate, ...configFlags(args)]);

  await setRootKey(args);
  return 0;
}

/**
 * Sets ADMIN_KEY unless the Worker has one: replacing it would lock every client out.
 * @param {string[]} args
 */
async function setRootKey(args) {
  const worker = [...configFlags(args), ...forward(args, "--name")];
  if ((await secretNames(worker)).includes("ADMIN_KEY")) {
    step("Deployed. ADMIN_KEY was set already, and is unchanged");
    return;
  }
  // The key is saved before it is sent, because Cloudflare never shows a secret again.
  const parts = [".deploy.vars", flagValue(args, "--name"), flagValue(args, "--env", "-e")];
  const file = parts.filter(Boolean).join(".");
  const key = await ensureKey(file);
  await run("wrangler", ["secret", "put", "ADMIN_KEY", ...worker], { input: key });
  console.log(`
Deployed. The root key is in ${file}, and this is the only copy: keep it safe. To use it:

export FENCEPOST_KEY="${keyExpression(file, key)}"
`);
}

/**
 * @param {string[]} worker flags that name the Worker
 * @returns {Promise<string[]>}
 */
async function secretNames(worker) {
  const output = await capture("wrangler", ["secret", "list", "--format=json", ...worker]);
  try {
    // wrangler may put notices before the list.
    const secrets = JSON.parse(output.match(/^\[\s*(\{.*\}\s*)?\]/ms)?.[0] ?? "");
    return secrets.map((/** @type {{name: string}} */ secret) => secret.name);
  } catch {
    throw new Failure(
      `Cannot tell whether ADMIN_KEY is set, so it was left alone. wrangler said:\n${output}`,
    );
  }
}
