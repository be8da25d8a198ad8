// A test server that outlives its workerd: it can be killed and started on the same port and storage.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { layOut } from "./layout.mjs";
import { serveRoutes } from "./loopback.mjs";
import { readMigrations } from "./project.mjs";
import { startWorkerd } from "./workerd.mjs";

const LOG_LINES_KEPT = 50_000;

/** @param {import("./layout.mjs").Options} [options] */
export async function startServer(options = {}) {
  const describeWorkers = layOut(options);
  const parent = process.env.FENCEPOST_TEST_STORAGE ?? tmpdir();
  const storage = resolve(options.persist ?? mkdtempSync(join(parent, "fencepost-test-")));
  const removeStorage = () => {
    if (!options.persist) rmSync(storage, { recursive: true, force: true, maxRetries: 5 });
  };
  process.on("exit", removeStorage);

  const vars = {
    ADMIN_KEY: randomBytes(32).toString("base64url"),
    ...options.vars,
  };
  /** @type {{level: string, message: string}[]} */
  const lines = [];
  /** @param {{level: string, message: string}} line */
  function log({ level, message }) {
    if (lines.push({ level, message }) > 2 * LOG_LINES_KEPT) lines.splice(0, LOG_LINES_KEPT);
  }

  /** @type {Awaited<ReturnType<typeof startWorkerd>> | undefined} */
  let workerd = await startWorkerd(describeWorkers(vars, [0, options.port ?? 0]), storage, log);
  const ports = workerd.urls.map((url) => Number(url.port));
  const [inside = "", url = "", ...workers] = workerd.urls.map((url) => url.origin);

  /**
   * Calls the control Worker.
   * @param {string} path
   * @param {unknown} [body]
   * @returns {Promise<any>}
   */
  async function call(path, body) {
    const post = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(inside + path, { ...post, headers: { connection: "close" } });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  }

  async function kill() {
    const dying = workerd;
    workerd = undefined;
    await dying?.kill();
  }

  /** @param {{vars?: Record<string, string>}} [changes] */
  async function start(changes = {}) {
    if (workerd) throw new Error("The server is running. Kill it first.");
    Object.assign(vars, changes.vars);
    for (let tries = 1; !workerd; tries++) {
      try {
        workerd = await startWorkerd(describeWorkers(vars, ports), storage, log);
      } catch (error) {
        // While it was free, the kernel may have lent the port to an outgoing connection.
        if (tries === 120 || !String(error).includes("already in use")) throw error;
        await sleep(500);
      }
    }
  }

  const actions = {
    kill,
    start,
    /** @type {(sql: string, params?: unknown[]) => Promise<{results: any[], meta: any}>} */
    sql: (sql, params = []) => call("/sql", { sql, params }),
    cron: () => call("/cron", {}),
    /** Applies those that have not been applied yet. */
    migrate: (migrations = readMigrations()) => call("/migrate", migrations),
    logs: () => [...lines],
    /** @type {(path?: string, body?: unknown) => Promise<any>} */
    probe(path = "", body = undefined) {
      if (!options.probe) throw new Error("This server was started without the probe.");
      return call(`/__probe${path.startsWith("/") ? "" : "/"}${path}`, body);
    },
  };
  const control = await serveRoutes({
    ...actions,
    sql: ({ sql, params }) => actions.sql(sql, params),
    probe: (body, rest) => actions.probe(rest, body),
  });

  async function stop() {
    control.close();
    await kill();
    removeStorage();
    process.off("exit", removeStorage);
  }

  try {
    if (options.migrate ?? true) await actions.migrate();
  } catch (error) {
    await stop();
    throw error;
  }
  const key = vars.ADMIN_KEY;
  const pid = () => workerd?.pid;
  return { url, key, control: control.url, storage, workers, pid, ...actions, stop };
}
