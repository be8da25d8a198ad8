// `npm run deploy [-- flags of wrangler deploy]`

import { ensureBundle } from "../lib/bundle.mjs";
import { deploy } from "../lib/deploy.mjs";
import { readFlags } from "../lib/flags.mjs";

/** @param {string[]} args */
export default async function buildAndDeploy(args) {
  if (!readFlags(args).help) await ensureBundle();
  await deploy(args);
}
