// The compiled Worker on workerd, with its database, bell, dashboard and clean-up.

import fs from "node:fs";
import path from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { keepClean } from "../scripts/lib/clean-up.mjs";
import { Failure } from "../scripts/lib/messages.mjs";
import { readConfig } from "./config.mjs";

/** The table that `wrangler d1 migrations apply` keeps, so that either can open the storage. */
const APPLIED = `CREATE TABLE IF NOT EXISTS d1_migrations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)`;

/**
 * @param {object} options
 * @param {string} options.host
 * @param {number} options.port
 * @param {string} options.storage
 * @param {Record<string, string>} options.vars
 */
export async function serve({ host, port, storage, vars }) {
  const config = readConfig();
  /** @param {{host: string, port: number}[]} sockets */
  const options = (sockets) =>
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      port: 0,
      cf: false,
      resourcePersistencePath: path.join(storage, "v3"),
      unsafeTriggerHandlers: true,
      handleStructuredLogs: ({ message }) => console.error(message),
      // A socket of its own keeps Miniflare's trigger for clean-up off the public port.
      workers: [{ ...describeWorker(config, vars), unsafeDirectSockets: sockets }],
    });

  // The port opens after the migrations, because clients treat `not_configured` as final.
  const miniflare = new Miniflare(options([]));
  try {
    await migrate(await miniflare.getD1Database("DB"), config.d1_databases[0].migrations_dir);
    await miniflare.setOptions(options([{ host, port }]));
    const url = (await miniflare.unsafeGetDirectURL(config.name)).origin;
    const stopCleaning = await keepClean((await miniflare.ready).origin);
    return {
      url,
      async stop() {
        stopCleaning();
        await miniflare.dispose();
      },
    };
  } catch (error) {
    await miniflare.dispose().catch(() => {});
    const { message } = /** @type {Error} */ (error);
    throw new Failure(`Cannot serve ${storage} on ${host}, port ${port}: ${message}`);
  }
}

/**
 * @param {any} config
 * @param {Record<string, string>} vars
 * @returns {any}
 */
function describeWorker(config, vars) {
  const modulesRoot = path.dirname(config.main);
  return {
    name: config.name,
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    modulesRoot,
    modules: [
      { type: "ESModule", path: config.main },
      { type: "CompiledWasm", path: path.join(modulesRoot, "index_bg.wasm") },
    ],
    bindings: { ...config.vars, ...vars },
    d1Databases: { DB: "DB" },
    durableObjects: { BELL: { className: "Bell", useSQLite: true } },
    assets: { ...config.assets, routerConfig: { has_user_worker: true } },
  };
}

/**
 * Applies each new migration in a transaction of its own.
 * @param {Awaited<ReturnType<Miniflare["getD1Database"]>>} database
 * @param {string} dir
 */
async function migrate(database, dir) {
  await database.prepare(APPLIED).run();
  const applied = (await database.prepare("SELECT name FROM d1_migrations").raw()).flat();
  for (const name of fs.globSync("*.sql", { cwd: dir }).sort()) {
    if (applied.includes(name)) continue;
    await database.batch([
      database.prepare(fs.readFileSync(path.join(dir, name), "utf8")),
      database.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name),
    ]);
  }
}
