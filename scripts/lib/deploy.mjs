// Deploys the built Worker. Every step is safe to repeat.
//
// The Worker is uploaded before the database is migrated. On an earlier schema it changes nothing and
// has its callers try again, whereas an earlier Worker on a later schema may turn them away for good.

import fs from "node:fs";
import path from "node:path";
import { copyState } from "./copy-state.mjs";
import { findTarget, wrangler } from "./deploy-target.mjs";
import { allowWaits, endWaits, mustEndWaits } from "./end-waits.mjs";
import { readFlags, without } from "./flags.mjs";
import { ensureKey, keyExpression } from "./keys.mjs";
import { Failure, step } from "./messages.mjs";
import { readText, tempDir } from "./paths.mjs";

/** @import { Target } from "./deploy-target.mjs" */

/**
 * A new root key is saved in the current directory.
 * @param {string[]} args flags of `wrangler deploy`
 */
export async function deploy(args) {
  const flags = readFlags(args);
  if (flags.help) return wrangler().run(["deploy", "--help"]);
  if (flags["dispatch-namespace"]) {
    throw new Failure("--dispatch-namespace is not supported: wrangler cannot set the key there.");
  }
  const keys = process.cwd();
  if (flags.cwd) {
    if (!fs.existsSync(flags.cwd)) throw new Failure(`--cwd: there is no directory ${flags.cwd}.`);
    process.chdir(flags.cwd);
  }
  const target = await findTarget(without(args, "--cwd"));

  // A mistyped flag must fail here, before the database of some other deployment is touched.
  step(`Checking the upload of ${target.worker}`);
  const check = ["deploy", ...target.uploadFlags, ...(flags["dry-run"] ? [] : ["--dry-run"])];
  // npm keeps a flag that comes before `--` for itself, and one who typed it expects no deploy.
  if (flags["dry-run"] || process.env.npm_config_dry_run === "true") {
    await wrangler().run(check);
    return step("Dry run: nothing was deployed, migrated or set");
  }
  await wrangler().capture(check);

  // wrangler asks for a login or an account only where its output is not captured.
  if (process.stdin.isTTY) await target.wrangler.run(["d1", "list"]);
  const isNew = await ensureDatabase(target);
  /** @param {string} sql */
  const query = async (sql) => {
    const command = ["d1", "execute", "DB", "--remote", "--json", `--command=${sql}`];
    return (await target.wrangler.json(command)).at(-1).results;
  };
  if (!isNew) await copyState(query);
  const hasWaits = !isNew && (await mustEndWaits(query));
  await upload(target);
  try {
    if (hasWaits) await endWaits(query);
    step("Applying migrations");
    await target.wrangler.run(["d1", "migrations", "apply", "DB", "--remote", "--force"]);
  } catch (error) {
    await allowWaits(query).catch(() => step("The earlier Worker cannot be brought back for now"));
    throw new Failure(
      `${/** @type {Error} */ (error).message}\n\nThe new Worker is uploaded, but its database is not migrated. ` +
        `No data is lost. Until it is migrated, ${target.worker} answers 503 and leases run out. ` +
        "Fix the cause above, and run the deploy again.",
    );
  }

  const keyFile = [".deploy.vars", flags.name, target.env, flags.profile].filter(Boolean);
  await setRootKey(target, path.join(keys, keyFile.join(".")));
  step(
    "To check the deployment, set FENCEPOST_URL and FENCEPOST_KEY, and run `fencepost selftest`",
  );
}

/** @param {Target} target */
async function upload({ worker, uploadFlags }) {
  step(`Uploading the Worker ${worker}`);
  // When one of its questions is declined wrangler exits with 0, and only this report tells.
  const file = path.resolve(
    process.env.WRANGLER_OUTPUT_FILE_PATH || path.join(await tempDir("deploy"), "report"),
  );
  const earlier = readText(file).length;
  // Without the flag, wrangler deletes the variables that were set by --var or in the dashboard.
  const command = ["deploy", "--keep-vars", ...uploadFlags];
  await wrangler().run(command, { env: { WRANGLER_OUTPUT_FILE_PATH: file } });
  const entries = readText(file).slice(earlier).split("\n").filter(Boolean);
  if (!entries.map((line) => JSON.parse(line)).some((it) => it.type === "deploy" && it.targets)) {
    throw new Failure(`The upload was declined, so ${worker} and its database are as they were.`);
  }
}

/**
 * Returns whether it had to create the database.
 * @param {Target} target
 */
async function ensureDatabase(target) {
  const {
    database_id,
    database_name = `${target.worker}-db`,
    jurisdiction,
  } = await target.database();
  if (database_id) return false;
  /** @type {{name: string}[]} */
  const existing = await target.wrangler.json(["d1", "list", "--json"]);
  if (existing.some(({ name }) => name === database_name)) return false;
  step(`Creating the database ${database_name}`);
  const where = jurisdiction ? [`--jurisdiction=${jurisdiction}`] : [];
  await target.wrangler.capture(["d1", "create", database_name, "--update-config=false", ...where]);
  return true;
}

/**
 * Sets ADMIN_KEY unless the Worker has one: replacing it would lock every client out.
 * @param {Target} target
 * @param {string} file
 */
async function setRootKey({ wrangler }, file) {
  /** @type {{name: string}[]} */
  const secrets = await wrangler.json(["secret", "list", "--format=json"]);
  if (secrets.some(({ name }) => name === "ADMIN_KEY")) {
    return step("Deployed. ADMIN_KEY was set already, and is unchanged");
  }
  // The key is saved before it is sent, because Cloudflare never shows a secret again.
  const key = await ensureKey(file);
  await wrangler.run(["secret", "put", "ADMIN_KEY"], { input: key });
  console.log(`
Deployed. The root key is in ${file}, and this is the only copy: keep it safe. To use it:

export FENCEPOST_KEY="${keyExpression(file, key)}"
`);
}
