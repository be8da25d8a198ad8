// Your own Worker, bound as DB to Fencepost's database, guards its own table.
// A token orders writers and does not identify them: add your own authentication.

const TABLE = `
  CREATE TABLE IF NOT EXISTS documents (
    name TEXT PRIMARY KEY, text TEXT NOT NULL, token INTEGER NOT NULL, seq INTEGER NOT NULL
  )`;

// One statement, so nothing can come between the two comparisons and the change.
const SAVE = `
  INSERT INTO documents (name, text, token, seq)
  SELECT ?1, ?2, ?3, ?4
  WHERE EXISTS (SELECT 1 FROM live_leases WHERE name = ?1 AND token = ?3)
  ON CONFLICT (name) DO UPDATE SET text = ?2, token = ?3, seq = ?4
  WHERE (token, seq) < (?3, ?4)`;

export default {
  /**
   * @param {Request} request
   * @param {{DB: any}} env
   */
  async fetch(request, { DB }) {
    const { name, text, token, seq } = await request.json().catch(() => ({}));
    const texts = [name, text].every((value) => typeof value === "string");
    if (!texts || ![token, seq].every(Number.isSafeInteger)) {
      return Response.json({ error: "Post {name, text, token, seq}." }, { status: 400 });
    }
    const [, save, read] = await DB.batch([
      DB.prepare(TABLE),
      DB.prepare(SAVE).bind(name, text, token, seq),
      DB.prepare("SELECT text FROM documents WHERE name = ?").bind(name),
    ]);
    const saved = save.meta.changes === 1;
    return Response.json({ saved, text: read.results[0]?.text }, { status: saved ? 200 : 409 });
  },
};
