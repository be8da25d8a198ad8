// The programs in examples/ and docs/guides/recipes.md, on the real server and a real PostgreSQL.

import path from "node:path";

export const lane = "background";

const REQUIREMENTS = ["httpx==0.29.0", "psycopg[binary]==3.3.11", "mypy==2.5.0"];
const OPTIONS = ["--test", "--test-timeout=900000", "--test-reporter=spec"];

/** @param {import("../lib/tools.mjs").Tools} tools */
async function python(tools) {
  const interpreter = path.join(await tools.venv("examples", REQUIREMENTS), "python");
  return { interpreter, client: path.join(tools.root, "clients/python/src") };
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const { interpreter, client } = await python(tools);
  const cli = await tools.cargoBin("fencepost", "fencepost");
  const env = {
    PATH: path.dirname(cli) + path.delimiter + process.env.PATH,
    REASSIGN: await tools.cargoBin("fencepost", "reassign"),
    PYTHON: interpreter,
    PYTHONPATH: client,
    TASKS: "5000",
    DOCUMENTS: "500",
  };
  await tools.run("node", [...OPTIONS, "examples/tests/*.test.mjs"], { env });
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  const { interpreter, client } = await python(tools);
  // The suite `agents` has LangGraph, and checks the example that needs it.
  const mypy = ["-m", "mypy", "--strict", "--exclude", "replicas", "examples"];
  await tools.run(interpreter, mypy, { env: { MYPYPATH: client } });
  await tools.run("tsc", ["-p", "examples"]);
}
