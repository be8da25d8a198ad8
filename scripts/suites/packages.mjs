// The Python and TypeScript clients, installed outside the checkout as the docs say to.

import { python } from "./python.mjs";

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const options = ["--test", "--test-timeout=600000", "--test-reporter=spec"];
  const env = { PYTHON: await python(tools) };
  await tools.run("node", [...options, "clients/scenarios/packages.test.mjs"], { env });
}
