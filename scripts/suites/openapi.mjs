// /openapi.json against real answers, and schemathesis against both. That the document is
// what the Rust types generate is a Rust test, in the same directory.

import path from "node:path";

const REQUIREMENTS = ["schemathesis==4.32.5", "openapi-spec-validator==0.9.0", "pytest==9.2.0"];

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function test(tools) {
  const python = path.join(await tools.venv("openapi", REQUIREMENTS), "python");
  await tools.run(python, ["-m", "pytest", "-q", "--capture=no"], { cwd: "tests/openapi" });
}
