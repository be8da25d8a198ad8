// Starts servers on request, so that a test program with hundreds of them loads Miniflare once.
import { announce } from "./command.mjs";
import { serveRoutes } from "./loopback.mjs";
import { startFromFlags } from "./serve.mjs";

/** @type {Map<string, () => Promise<void>>} How to stop each server, by its control address. */
const running = new Map();
// Each server listens for the exit.
process.setMaxListeners(0);

const { url } = await serveRoutes({
  async start({ flags }) {
    const { addresses, stop } = await startFromFlags(flags);
    running.set(addresses.control, stop);
    return addresses;
  },
  async stop({ control }) {
    await running.get(control)?.();
    running.delete(control);
  },
});
announce({ control: url }, async () => {
  await Promise.all([...running.values()].map((stop) => stop()));
});
