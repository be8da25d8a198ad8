// Local D1 behind HTTP. Each transaction then waits its turn for a commit of COMMIT_MS.
// A GET gives the bytes that have been received.

/** @typedef {{prepare(sql: string): {bind(...values: unknown[]): unknown}, batch(statements: unknown[]): Promise<unknown>}} Database */

let committedAt = 0;
let receivedBytes = 0;

export default {
  /** @type {(request: Request, env: {DB: Database, COMMIT_MS: string}) => Promise<Response>} */
  async fetch(request, { DB, COMMIT_MS }) {
    if (request.method === "GET") return Response.json(receivedBytes);
    receivedBytes += Number(request.headers.get("content-length"));
    const statements = /** @type {{sql: string, params: unknown[]}[]} */ (await request.json());
    const results = await DB.batch(
      statements.map(({ sql, params }) => DB.prepare(sql).bind(...params)),
    );
    if (Number(COMMIT_MS) > 0) {
      committedAt = Math.max(committedAt, Date.now()) + Number(COMMIT_MS);
      await new Promise((resolve) => setTimeout(resolve, committedAt - Date.now()));
    }
    return Response.json(results);
  },
};
