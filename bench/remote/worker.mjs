// Wraps a Worker so that its database is in another process, some milliseconds away.

// @ts-expect-error The benchmark supplies this module: Fencepost's bundle, or the bare Worker.
import Inner from "./index.js";

// @ts-expect-error The same module.
export * from "./index.js";

/** @typedef {{DATABASE_URL: string, TRAVEL_MS: string}} Env */

/** @param {number} ms */
const travel = (ms) => ms > 0 && new Promise((resolve) => setTimeout(resolve, ms));

/** @param {Env} env */
function remoteDatabase({ DATABASE_URL, TRAVEL_MS }) {
  /** @param {object[]} statements */
  async function batch(statements) {
    await travel(Number(TRAVEL_MS) / 2);
    const answer = await fetch(DATABASE_URL, { method: "POST", body: JSON.stringify(statements) });
    const results = /** @type {unknown[]} */ (await answer.json());
    await travel(Number(TRAVEL_MS) / 2);
    return results;
  }
  /** @type {(sql: string, params?: unknown[]) => object} */
  const prepare = (sql, params = []) => ({
    sql,
    params,
    bind: (/** @type {unknown[]} */ ...values) => prepare(sql, values),
    run: async () => (await batch([{ sql, params }]))[0],
  });
  return { prepare, batch };
}

export default {
  /** @type {(request: Request, env: Env, context: unknown) => Promise<Response>} */
  fetch(request, env, context) {
    const bindings = { ...env, DB: remoteDatabase(env) };
    const isClass = typeof Inner === "function";
    return isClass ? new Inner(context, bindings).fetch(request) : Inner.fetch(request, bindings);
  },
  /** @type {(event: unknown, env: Env, context: unknown) => Promise<void>} */
  scheduled: (event, env, context) =>
    new Inner(context, { ...env, DB: remoteDatabase(env) }).scheduled(event),
};
