// The Python client: its own tests beside the shared scenarios, blocking and with asyncio.

import path from "node:path";

export const lane = "background";

const REQUIREMENTS = ["httpx==0.29.0", "pytest==9.2.0", "mypy==2.5.0", "build==1.6.1"];

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function python(tools) {
  return path.join(await tools.venv("sdk", REQUIREMENTS), "python");
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  const interpreter = await python(tools);
  const env = { PYTHONPATH: path.join(tools.root, "clients/python/src") };
  const driver = [interpreter, "clients/scenarios/drivers/python.py"];
  const blocking = ["python sync", "--", ...driver, "sync"];
  const asyncio = ["python asyncio", "--", ...driver, "asyncio"];
  const runs = [
    tools.run(interpreter, ["-m", "pytest", "-q"], { cwd: "clients/python" }),
    tools.run("node", ["clients/scenarios/run.mjs", ...blocking, "--and", ...asyncio], { env }),
  ];
  // Both end before a failure of either is reported.
  await Promise.allSettled(runs);
  await Promise.all(runs);
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  await tools.run(await python(tools), ["-m", "mypy"], { cwd: "clients/python" });
}
