// The real server, for what only this client does. Shared rules are in ../../scenarios.
import { randomUUID } from "node:crypto";
import { after } from "node:test";
import { Client } from "fencepost";
import { startServer } from "../../../tests/server/serve.mjs";

export { eventually } from "../../scenarios/stage.mjs";

export const unique = () => `typescript-${randomUUID()}`;

export async function serve(options) {
  const server = await startServer(options);
  after(() => server.stop());
  const env = { FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
  return { server, env, client: new Client({ env }) };
}
