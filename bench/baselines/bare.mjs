// The Worker that a user would write instead: the textbook guard, with no key and no history.

/** @typedef {{bind(...values: unknown[]): Statement, run(): Promise<{meta: {changes: number}}>}} Statement */

const TABLE =
  "CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT, fence_token INTEGER) WITHOUT ROWID";
const WRITE = "UPDATE state SET value = ?1, fence_token = ?2 WHERE key = ?3 AND fence_token < ?2";

export default {
  /**
   * @param {Request} request
   * @param {{DB: {prepare(sql: string): Statement}}} env
   */
  async fetch(request, { DB }) {
    const { key, value, token } = /** @type {any} */ (await request.json());
    if (request.method === "PUT") {
      await DB.prepare(TABLE).run();
      await DB.prepare("INSERT INTO state VALUES (?, '', 0)").bind(key).run();
      return Response.json({});
    }
    const { meta } = await DB.prepare(WRITE).bind(value, token, key).run();
    return Response.json({ written: meta.changes }, { status: meta.changes ? 200 : 409 });
  },
};
