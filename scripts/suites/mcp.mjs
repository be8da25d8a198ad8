// The MCP endpoint: by hand, and through both major versions of the official clients.

import path from "node:path";

export const lane = "background";

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  await tools.npmPackages("tests/mcp");
  const env = {
    MCP_PYTHON_1: path.join(await tools.venv("mcp-1", ["mcp==1.30.0"]), "python"),
    MCP_PYTHON_2: path.join(await tools.venv("mcp-2", ["mcp==2.4.1"]), "python"),
  };
  const options = ["--test-concurrency=1", "--test-timeout=600000", "--test-reporter=spec"];
  await tools.run("node", ["--test", ...options, "tests/mcp/*.test.mjs"], { env });
}
