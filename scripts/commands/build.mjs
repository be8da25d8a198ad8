// `npm run build:worker [-- --quick]`

import { buildBundle } from "../lib/bundle.mjs";
import { Failure, step } from "../lib/process.mjs";

/** @param {string[]} args */
export default async function build(args) {
  if (args.some((arg) => arg !== "--quick"))
    throw new Failure("Usage: npm run build:worker [-- --quick]");
  await buildBundle({ quick: args.length > 0 });
  step("The Worker is in build/");
}
