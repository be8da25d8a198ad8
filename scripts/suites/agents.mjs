// The adapters for LangGraph and the OpenAI Agents SDK, under the real frameworks.

import path from "node:path";

export const lane = "background";

const REQUIREMENTS = [
  "httpx==0.29.0",
  "pytest==9.2.0",
  "mypy==2.5.0",
  "langchain-core==1.9.7",
  "langgraph==1.3.6",
  "langgraph-checkpoint==4.4.2",
  "langgraph-checkpoint-conformance==0.0.2",
  "langgraph-checkpoint-postgres==3.3.0",
  "langgraph-checkpoint-sqlite==3.2.0",
  "openai==3.76.1",
  "openai-agents==0.30.0",
  "psycopg[binary]==3.3.11",
];

export const NO_TRACING = {
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING_V2: "false",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
};

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function python(tools) {
  return path.join(await tools.venv("agents", REQUIREMENTS), "python");
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function slow(tools) {
  const pytest = ["-m", "pytest", "-q", "tests/frameworks"];
  await tools.run(await python(tools), pytest, { cwd: "clients/python", env: NO_TRACING });
}

/** @param {import("../lib/tools.mjs").Tools} tools */
export async function lint(tools) {
  const files = ["clients/python/src", "examples/replicas.py", "bench/savers.py"];
  await tools.run(await python(tools), ["-m", "mypy", "--strict", ...files]);
}
