// The same guard in one SQLite-backed Durable Object, which stands where the one database would.

/** @typedef {{exec(sql: string, ...values: unknown[]): {rowsWritten: number}}} Sql */

export class Store {
  /** @param {{storage: {sql: Sql}}} state */
  constructor(state) {
    this.sql = state.storage.sql;
    this.sql.exec(
      "CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT, fence_token INTEGER) WITHOUT ROWID",
    );
  }

  /** @param {Request} request */
  async fetch(request) {
    const { key, value, token } = /** @type {any} */ (await request.json());
    const { rowsWritten } =
      request.method === "PUT"
        ? this.sql.exec("INSERT INTO state VALUES (?, '', 0)", key)
        : this.sql.exec(
            "UPDATE state SET value = ?1, fence_token = ?2 WHERE key = ?3 AND fence_token < ?2",
            value,
            token,
            key,
          );
    return Response.json({ written: rowsWritten }, { status: rowsWritten ? 200 : 409 });
  }
}

export default {
  /**
   * @param {Request} request
   * @param {{STORE: {getByName(name: string): Store}}} env
   */
  fetch: (request, { STORE }) => STORE.getByName("store").fetch(request),
};
