// pg-boss on a PostgreSQL server of its own, with default durability.

import path from "node:path";
import { tools } from "../../scripts/lib/tools.mjs";
import { startPostgres } from "../../tests/server/postgres.mjs";
import { times, valueNumber } from "./load.mjs";

/** @import { Backlog } from "./backlog.mjs" */

const QUEUE = "bench";

/** @returns {Promise<Backlog & {stop(): Promise<void>}>} */
export async function startPgBoss() {
  const install = ["ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"];
  await tools.run("npm", install, { cwd: path.join(import.meta.dirname, "..") });
  const { PgBoss } = await import(import.meta.resolve("pg-boss"));
  const postgres = await startPostgres();
  const boss = new PgBoss({ connectionString: postgres.url, max: 32 });
  await boss.start();
  await boss.createQueue(QUEUE);
  let serial = 0;
  return {
    async add(count) {
      await boss.insert(
        QUEUE,
        times(count, () => ({ data: { number: ++serial } })),
      );
    },
    // Autovacuum would get to it within a minute, and a plan made for an empty table is slow.
    settle: () => boss.getDb().executeSql("VACUUM ANALYZE"),
    worker: (batchSize) => async () => {
      /** @type {{id: string}[]} */
      const jobs = await boss.fetch(QUEUE, { batchSize });
      if (jobs.length === 0) return 0;
      const ids = jobs.map((job) => job.id);
      return (await boss.complete(QUEUE, ids, { result: valueNumber(++serial) })).affected;
    },
    async stop() {
      // Its connections are still closing when the server goes.
      boss.on("error", () => {});
      await boss.stop({ graceful: false });
      postgres.stop();
    },
  };
}
