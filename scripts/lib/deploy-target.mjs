// The Worker, database and account that a deploy is for.
//
// wrangler's commands disagree on what `--name` means, and none lets it choose the database. So both
// are written into a copy of the configuration, which every command then reads.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { parseEnv } from "node:util";
import { readFlags, sharedFlags, without } from "./flags.mjs";
import { Failure, step } from "./messages.mjs";
import { readText, removeAtExit } from "./paths.mjs";
import { capture, launch, run } from "./process.mjs";

const PACKAGE = createRequire(import.meta.url).resolve("wrangler/package.json");
const PROGRAM = path.resolve(PACKAGE, "../bin/wrangler.js");
/** The API's codes for a Worker that does not exist. */
const NO_SUCH_WORKER = /\[code: (10007|10090)\]/;

/**
 * @typedef {{database_name?: string, database_id?: string, jurisdiction?: string}} Database
 * @typedef {Awaited<ReturnType<typeof findTarget>>} Target
 */

/**
 * Runs wrangler's commands in the current directory, each with the same flags.
 * @param {string[]} [flags]
 */
export function wrangler(flags = []) {
  const cwd = process.cwd();
  /** @param {string[]} command */
  const args = (command) => ["--", PROGRAM, ...command, ...flags];
  return {
    /** @type {(command: string[], options?: import("./process.mjs").RunOptions) => Promise<void>} */
    run: (command, options) => run(process.execPath, args(command), { cwd, ...options }),
    /** @param {string[]} command */
    capture: (command) => capture(process.execPath, args(command), { cwd }),
    /**
     * What a command prints as JSON. Undefined if it fails in the way that is expected.
     * @param {string[]} command
     * @param {RegExp} [expected]
     */
    async json(command, expected) {
      const piped = /** @type {const} */ ({ cwd, input: "", stdout: "pipe", stderr: "pipe" });
      const { failed, message, stdout } = await launch(process.execPath, args(command), piped);
      if (failed && expected?.test(String(message))) return undefined;
      if (failed) throw new Failure(message);
      try {
        // wrangler may put notices before it.
        return JSON.parse(String(stdout).match(/^(\[\]|[[{]$.*^[\]}])/ms)?.[0] ?? "");
      } catch {
        throw new Failure(`\`wrangler ${command.join(" ")}\` gave no JSON. It said:\n${stdout}`);
      }
    },
  };
}

/**
 * Reads the configuration as wrangler will. Only `database` calls Cloudflare.
 * @param {string[]} args flags of `wrangler deploy`
 */
export async function findTarget(args) {
  const flags = readFlags(args);
  const variables = environment(flags);
  /** @type {string | undefined} */
  const env = flags.env ?? variables.CLOUDFLARE_ENV;
  const { config, rawConfig } = await readConfig(flags.config, env);
  /** @type {Database | undefined} */
  const configured = config.d1_databases.find(isOurs);
  if (!configured) throw new Failure(`${config.configPath} binds no D1 database as DB.`);

  /** @type {string} */
  const worker = variables.WRANGLER_CI_OVERRIDE_NAME ?? flags.name ?? config.name;
  const { env: environments, send_metrics, ...top } = rawConfig;
  const written = env ? environments?.[env] : top;
  /** Whether the configuration's routes and database are meant for this Worker. */
  const isDescribed = written !== undefined && worker === config.name;
  const section = { ...(isDescribed ? written : withoutRoutes(written ?? top)), name: worker };
  // wrangler would let an environment inherit the routes of the top-level Worker, and take them.
  const inherited = worker === top.name ? top : withoutRoutes(top);

  const file = copyName(path.dirname(config.configPath));
  const uploadFlags = [...without(args, "--name", "--config", "-c"), `--config=${file}`];
  const commands = wrangler(sharedFlags(uploadFlags));
  /** @param {Database} chosen */
  function bind(chosen) {
    const database = { ...configured, ...chosen };
    const others = section.d1_databases.filter((/** @type {any} */ binding) => !isOurs(binding));
    const own = { ...section, d1_databases: [database, ...others] };
    const copy = env ? { ...inherited, env: { [env]: own } } : own;
    fs.writeFileSync(file, JSON.stringify({ ...copy, send_metrics }));
    return database;
  }
  const named = bind(isDescribed ? {} : { database_name: worker, database_id: undefined });

  /** A Worker that exists keeps its database, unless the configuration gives it another by id. */
  async function database() {
    const database_id = named.database_id ? undefined : await boundDatabase(commands);
    if (!database_id) return named;
    step(`${worker} keeps the database ${database_id}`);
    return bind({ database_name: undefined, database_id });
  }
  return { worker, env, uploadFlags, wrangler: commands, database };
}

/** @param {any} section */
function withoutRoutes({ route, routes, ...rest }) {
  return rest;
}

/**
 * A name for a configuration file that lasts as long as this process.
 * @param {string} dir
 */
export function copyName(dir) {
  return removeAtExit(path.join(dir, `.wrangler-${randomUUID()}.json`));
}

/** @param {{binding: string}} database */
function isOurs({ binding }) {
  return binding === "DB";
}

/**
 * The variables that wrangler will see, from its .env files and from this process.
 * @param {ReturnType<typeof readFlags>} flags
 */
function environment({ env, "env-file": given }) {
  const usual = [".env", ".env.local", ...(env ? [`.env.${env}`, `.env.${env}.local`] : [])];
  const text = (given ?? usual).map((/** @type {string} */ file) => readText(path.resolve(file)));
  return { ...parseEnv(text.join("\n")), ...process.env };
}

/**
 * @param {string | undefined} file
 * @param {string | undefined} env
 * @returns {Promise<{config: any, rawConfig: any}>} as it applies to `env`, and as it is written
 */
async function readConfig(file, env) {
  const { experimental_readRawConfig, unstable_readConfig } = await import("wrangler");
  try {
    const config = unstable_readConfig({ config: file, env }, { hideWarnings: true });
    return { config, rawConfig: experimental_readRawConfig({ config: file }).rawConfig };
  } catch (error) {
    throw new Failure(/** @type {Error} */ (error).message);
  }
}

/**
 * The id of the deployed Worker's database, if there is such a Worker.
 * @param {ReturnType<typeof wrangler>} commands
 * @returns {Promise<string | undefined>}
 */
async function boundDatabase(commands) {
  const deployment = await commands.json(["deployments", "status", "--json"], NO_SUCH_WORKER);
  if (!deployment) return undefined;
  const [{ version_id }] = deployment.versions;
  const { resources } = await commands.json(["versions", "view", version_id, "--json"]);
  const bound = resources.bindings.find((/** @type {{name: string}} */ { name }) => name === "DB");
  return bound?.database_id ?? bound?.id;
}
