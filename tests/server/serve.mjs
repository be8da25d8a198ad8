// Runs the built Worker on workerd and D1 for tests and benchmarks, as a command or a module.
import { parseArgs } from "node:util";
import { announce, pairs } from "./command.mjs";
import { startServer } from "./server.mjs";

export { startServer };

/** @param {string[]} args */
export async function startFromFlags(args) {
  const { values } = parseArgs({
    args,
    allowNegative: true,
    options: {
      port: { type: "string", default: "0" },
      persist: { type: "string" },
      var: { type: "string", multiple: true, default: [] },
      bell: { type: "boolean", default: true },
      migrate: { type: "boolean", default: true },
      assets: { type: "boolean" },
      probe: { type: "boolean" },
      "rate-limit": { type: "string", default: "0" },
      worker: { type: "string", multiple: true, default: [] },
    },
  });
  const { url, key, control, storage, workers, stop } = await startServer({
    ...values,
    port: Number(values.port),
    vars: pairs(values.var),
    rateLimit: Number(values["rate-limit"]),
    workers: values.worker,
  });
  return { addresses: { url, key, control, storage, workers }, stop };
}

if (import.meta.main) {
  const { addresses, stop } = await startFromFlags(process.argv.slice(2));
  announce(addresses, stop);
}
