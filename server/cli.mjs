// The flags and output of `fencepost-server`.

import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { parseArgs, parseEnv } from "node:util";
import { deploy } from "../scripts/lib/deploy.mjs";
import { copyName } from "../scripts/lib/deploy-target.mjs";
import { readFlags } from "../scripts/lib/flags.mjs";
import { ensureKey, keyExpression, randomKey } from "../scripts/lib/keys.mjs";
import { Failure } from "../scripts/lib/messages.mjs";
import { isSource, readText, tempDir } from "../scripts/lib/paths.mjs";
import { readConfig } from "./config.mjs";

const USAGE = `Usage: fencepost-server [FLAGS]         serves Fencepost on this machine
       fencepost-server deploy [FLAGS]  deploys it to Cloudflare, with flags of \`wrangler deploy\`

  --port N          where to listen, or 0 for any free port (default 8787)
  --ip ADDRESS      where to listen (default 127.0.0.1)
  --persist-to DIR  keeps the database and the root key there (default .fencepost)
  --temporary       keeps nothing after the server stops
  --json            prints one line, {"url": …, "key": …}, when the server is ready
  --until-eof       stops when standard input ends, and so with the program that started it`;

const FLAGS = /** @type {const} */ ({
  port: { type: "string", default: "8787" },
  ip: { type: "string", default: "127.0.0.1" },
  "persist-to": { type: "string" },
  temporary: { type: "boolean" },
  json: { type: "boolean" },
  "until-eof": { type: "boolean" },
  help: { type: "boolean", short: "h" },
});

/** @param {string[]} args */
export async function main(args) {
  if (args[0] === "deploy") return deployPackage(args.slice(1));
  const flags = parseFlags(args);
  if (flags.help) return console.log(USAGE);
  await build();

  const storage = flags.temporary
    ? await tempDir("server")
    : path.resolve(flags["persist-to"] ?? ".fencepost");
  const file = path.join(storage, ".dev.vars");
  // The directory holds a key, and may be in the user's repository.
  if (fs.mkdirSync(storage, { recursive: true })) {
    fs.writeFileSync(path.join(storage, ".gitignore"), "*\n");
  }
  if (flags.temporary) fs.writeFileSync(file, `ADMIN_KEY=${randomKey()}\n`);
  const key = await ensureKey(file);
  const vars = { ...parseEnv(readText(file)), ADMIN_KEY: key };
  const { serve } = await import("./serve.mjs");
  const { url, stop } = await serve({ host: flags.ip, port: Number(flags.port), storage, vars });

  const forPeople = `
Fencepost is ready at ${url}, with the dashboard at /. Ctrl-C stops it. For its clients:

export FENCEPOST_URL=${url} FENCEPOST_KEY="${keyExpression(file, key)}"
`;
  console.log(flags.json ? JSON.stringify({ url, key }) : forPeople);
  if (flags["until-eof"]) await once(process.stdin.resume(), "end").finally(stop);
}

/** @param {string[]} args */
function parseFlags(args) {
  try {
    const { values } = parseArgs({ args, options: FLAGS });
    if (!/^\d+$/.test(values.port) || Number(values.port) > 65_535) {
      throw new Error(`--port takes a number from 0 to 65535, not "${values.port}"`);
    }
    if (values["persist-to"] === "") throw new Error("--persist-to needs a directory");
    if (values.temporary && values["persist-to"]) {
      throw new Error("Choose either --temporary or --persist-to");
    }
    return values;
  } catch (error) {
    throw new Failure(`${/** @type {Error} */ (error).message}\n\n${USAGE}`);
  }
}

/** The server package comes with its Worker compiled. */
async function build() {
  if (isSource) await (await import("../scripts/lib/bundle.mjs")).ensureBundle();
}

/**
 * Deploys with the package's configuration, never with one that wrangler finds in the user's
 * project. It is copied into the current directory, from which wrangler picks the login.
 * @param {string[]} args
 */
async function deployPackage(args) {
  const { help, config } = readFlags(args);
  if (!help) await build();
  if (help || config) return deploy(args);
  const file = copyName(process.cwd());
  fs.writeFileSync(file, JSON.stringify(readConfig()));
  return deploy([...args, `--config=${file}`]);
}
