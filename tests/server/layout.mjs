// The Workers that share one workerd: the product, the control Worker and a test's own.
import { join, resolve } from "node:path";
import { readBundle, readModule, readWranglerConfig, root } from "./project.mjs";

/**
 * @typedef {object} OtherWorker
 * @property {string} file one ES module
 * @property {Record<string, string>} [durableObjects] SQLite-backed classes, by binding
 * @property {import("./project.mjs").Module[]} [imports] the modules that it imports
 * @property {string} [database] a database of its own, in place of the product's
 *
 * @typedef {object} Options
 * @property {number} [port]
 * @property {string} [persist] where to keep the storage; by default, a temporary directory
 * @property {Record<string, string>} [vars] an empty value leaves the variable unset
 * @property {boolean} [bell]
 * @property {boolean} [migrate]
 * @property {boolean} [assets]
 * @property {boolean} [probe]
 * @property {string} [wrapper] a module that takes the place of the product's entry, and imports it
 * @property {number} [rateLimit] requests a minute
 * @property {(string | OtherWorker)[]} [workers]
 */

const PRODUCT = "fencepost";

/** @param {string} name */
const ownModule = (name) => readModule(join(import.meta.dirname, "workerd", name), name);

/** @param {Record<string, string>} classes */
const sqliteBacked = (classes) =>
  Object.fromEntries(
    Object.entries(classes).map(([name, className]) => [name, { className, useSQLite: true }]),
  );

/**
 * Returns a function that gives Miniflare's options for each Worker: the control Worker, the
 * product, then the others.
 * @param {Options} options
 */
export function layOut(options) {
  const { bell = true, assets, probe, wrapper, rateLimit, workers = [] } = options;
  const config = readWranglerConfig();
  const common = {
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    d1Databases: { DB: "DB" },
  };
  const control = {
    ...common,
    name: "control",
    modules: [ownModule("control.mjs")],
    compatibilityFlags: ["service_binding_extra_handlers"],
    serviceBindings: { PRODUCT },
  };
  const probeModules = probe ? ["probe.mjs", "faults.mjs", "memory.mjs"].map(ownModule) : [];
  const wrappers = wrapper ? [readModule(wrapper, "wrapper.mjs")] : [];
  const product = {
    ...common,
    name: PRODUCT,
    modules: [...wrappers, ...probeModules, ...readBundle()],
    durableObjects: sqliteBacked(bell ? { BELL: "Bell" } : {}),
    ratelimits: rateLimit
      ? { RATE_LIMITER: { namespace_id: "1", simple: { limit: rateLimit, period: 60 } } }
      : undefined,
    assets: assets
      ? {
          directory: resolve(root, config.assets.directory),
          routerConfig: { has_user_worker: true },
          run_worker_first: [...config.assets.run_worker_first, "/__probe/*"],
        }
      : undefined,
  };
  const others = workers.map((worker, index) => {
    /** @type {OtherWorker} */
    const other = typeof worker === "string" ? { file: worker } : worker;
    return {
      ...common,
      name: `other-${index}`,
      modules: [readModule(other.file, "index.mjs"), ...(other.imports ?? [])],
      durableObjects: sqliteBacked(other.durableObjects ?? {}),
      d1Databases: { DB: other.database ?? "DB" },
    };
  });

  /**
   * @param {Record<string, string>} vars
   * @param {number[]} ports
   * @returns {any[]}
   */
  return (vars, ports) => {
    const bindings = Object.fromEntries(Object.entries(vars).filter(([, value]) => value !== ""));
    const all = [control, product, ...others];
    return all.map((worker, index) => ({
      ...worker,
      bindings,
      // A socket of its own skips Miniflare's routing Worker.
      unsafeDirectSockets: [{ host: "127.0.0.1", port: ports[index] ?? 0 }],
    }));
  };
}
