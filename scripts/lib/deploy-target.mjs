// The Worker, database and account that a deploy is for.
//
// wrangler's commands disagree on what `--name` means, and none lets it choose the database. So a
// name from outside the configuration is written into a copy of it, which every command then reads.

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
    /** @type {(command: string[], input?: string) => Promise<void>} */
    run: (command, input) => run(process.execPath, args(command), { cwd, input }),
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
  const declared = !env || rawConfig.env?.[env] !== undefined;
  if (declared && worker === config.name) {
    return {
      worker,
      env,
      uploadFlags: without(args, "--name"),
      wrangler: wrangler(sharedFlags(args)),
      database: async () => configured,
    };
  }

  const file = copyName(path.dirname(config.configPath));
  const uploadFlags = [...without(args, "--name", "--config", "-c"), `--config=${file}`];
  const commands = wrangler(sharedFlags(uploadFlags));
  /** @param {Database} chosen */
  function bind(chosen) {
    const { env: environments, send_metrics, ...top } = rawConfig;
    const section = { ...((env && environments?.[env]) || top), name: worker };
    section.d1_databases = section.d1_databases.map((/** @type {any} */ binding) =>
      isOurs(binding) ? { ...binding, database_id: undefined, ...chosen } : binding,
    );
    const copy = env ? { ...rawConfig, env: { [env]: section } } : { ...section, send_metrics };
    fs.writeFileSync(file, JSON.stringify(copy));
    return { ...configured, database_id: undefined, ...chosen };
  }
  const own = bind({ database_name: worker });

  /** A Worker that exists keeps the database that it has, and a new one gets its own. */
  async function database() {
    const database_id = await boundDatabase(commands);
    step(
      `${worker} ${database_id ? `keeps the database ${database_id}` : "gets its own database"}`,
    );
    return database_id ? bind({ database_name: undefined, database_id }) : own;
  }
  return { worker, env, uploadFlags, wrangler: commands, database };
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
