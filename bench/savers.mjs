// Runs savers.py against a Fencepost and a PostgreSQL of its own.

import path from "node:path";
import { tools } from "../scripts/lib/tools.mjs";
import { NO_TRACING, python } from "../scripts/suites/agents.mjs";
import { startPostgres } from "../tests/server/postgres.mjs";
import { startServer } from "../tests/server/serve.mjs";

const interpreter = await python(tools);
const postgres = await startPostgres();
const server = await startServer();
try {
  const env = {
    ...NO_TRACING,
    FENCEPOST_URL: server.url,
    FENCEPOST_KEY: server.key,
    DATABASE_URL: postgres.url,
    PYTHONPATH: path.join(tools.root, "clients/python/src"),
  };
  await tools.run(interpreter, ["bench/savers.py"], { env });
} finally {
  await server.stop();
  postgres.stop();
}
