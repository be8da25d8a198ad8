// Runs beside the product in workerd, with the same database, to do what tests cannot over the API.

// The table that `wrangler d1 migrations apply` keeps.
const APPLIED = `CREATE TABLE IF NOT EXISTS d1_migrations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)`;

const routes = {
  "/sql": ({ DB }, { sql, params }) =>
    DB.prepare(sql)
      .bind(...params)
      .all(),

  async "/cron"({ PRODUCT }) {
    const { outcome } = await PRODUCT.scheduled({ cron: "* * * * *" });
    if (outcome !== "ok") throw new Error(`the scheduled handler ended in: ${outcome}`);
    return { outcome };
  },

  async "/migrate"({ DB }, migrations) {
    await DB.prepare(APPLIED).run();
    const applied = (await DB.prepare("SELECT name FROM d1_migrations").raw()).flat();
    for (const { name, sql } of migrations.filter(({ name }) => !applied.includes(name))) {
      const record = DB.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name);
      await DB.batch([DB.prepare(sql), record]);
    }
    return {};
  },
};

export default {
  async fetch(request, env) {
    const { pathname } = new URL(request.url);
    if (pathname.startsWith("/__probe/")) return env.PRODUCT.fetch(request);
    try {
      return Response.json(await routes[pathname](env, await request.json()));
    } catch (error) {
      return new Response(String(error), { status: 500 });
    }
  },
};
