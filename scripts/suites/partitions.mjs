// The partitions helpers of Python and TypeScript, as workers in one group.

import path from "node:path";
import { python } from "./python.mjs";

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const env = {
    PYTHON: await python(tools),
    PYTHONPATH: path.join(tools.root, "clients/python/src"),
  };
  const options = ["--test", "--test-timeout=600000", "--test-reporter=spec"];
  await tools.run("node", [...options, "tests/partitions/*.test.mjs"], { env });
}
