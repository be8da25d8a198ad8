// `npm start [-- flags of wrangler dev]`

import fs from "node:fs";
import { ensureBundle } from "../lib/bundle.mjs";
import { keepClean } from "../lib/clean-up.mjs";
import { startDevServer } from "../lib/dev-server.mjs";
import { readFlags } from "../lib/flags.mjs";
import { ensureKey, keyExpression } from "../lib/keys.mjs";
import { handOver } from "../lib/process.mjs";

/** @param {string[]} args */
export default async function start(args) {
  if (readFlags(args).help) return handOver("wrangler", ["dev", "--help"]);
  await ensureBundle();
  const file = variablesFile(args);
  const key = keyExpression(file, await ensureKey(file));
  const { url, ended } = await startDevServer(args);

  const stopCleaning = await keepClean(url);
  console.log(`
Fencepost is ready at ${url}, with the dashboard at / and clean-up once a minute.
The root key is ADMIN_KEY in ${file}. Ctrl-C stops the server. Acquire a lease:

curl ${url}/v1/acquire -H "Authorization: Bearer ${key}" -d '{"lease":"hello","holder":"me"}'
`);
  return ended.finally(stopCleaning);
}

/**
 * The file from which wrangler will read the Worker's secrets.
 * @param {string[]} args
 */
function variablesFile(args) {
  const ofEnvironment = `.dev.vars.${readFlags(args).env}`;
  return fs.existsSync(ofEnvironment) ? ofEnvironment : ".dev.vars";
}
