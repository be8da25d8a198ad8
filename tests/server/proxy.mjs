// A loopback HTTP proxy that drops, delays and repeats requests and answers, by script or by seeded
// chance. A command or a module.
import { buffer } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { announce, pairs } from "./command.mjs";
import { listen, serveRoutes } from "./loopback.mjs";
import { ACTIONS, Upstream } from "./proxy-actions.mjs";
import { Plan } from "./proxy-plan.mjs";

const REQUESTS_KEPT = 10_000;

/**
 * @param {{target: string, seed?: number, chances?: Record<string, number>, maxDelayMs?: number}} options
 */
export async function startProxy({ target, seed = 1, chances = {}, maxDelayMs = 200 }) {
  const upstream = new Upstream(target);
  const plan = new Plan(seed, maxDelayMs);
  plan.setChances(chances);
  /** @type {{at: number, method: string, path: string, body: string, action: string, status: number | null}[]} */
  let log = [];
  /** @type {Record<string, number>} */
  let counts = {};
  let gate = Promise.withResolvers();

  const front = await listen(async (incoming, response) => {
    try {
      const { method = "GET", url: path = "/", headers } = incoming;
      const request = { method, path, headers, body: await buffer(incoming) };
      const body = request.body.toString();
      const rule = upstream.hasKept(request) ? { action: "kept_answer" } : plan.choose(path, body);
      const { action } = rule;
      /** @type {(typeof log)[number]} */
      const entry = { at: Date.now(), method, path, body, action, status: null };
      if (log.push(entry) > 2 * REQUESTS_KEPT) log.splice(0, REQUESTS_KEPT);
      counts[action] = (counts[action] ?? 0) + 1;

      const gone = new AbortController();
      response.on("close", () => response.writableEnded || gone.abort());
      await ACTIONS[action]?.({
        rule,
        request,
        upstream,
        opened: gate.promise,
        async send(whileClientWaits = false) {
          const answer = await upstream.send(request, whileClientWaits ? gone.signal : undefined);
          entry.status = answer.status;
          return answer;
        },
        reply(answer) {
          entry.status = answer.status;
          response.writeHead(answer.status, { ...answer.headers, "x-proxy-action": action });
          response.end(answer.body);
        },
        cut: () => response.destroy(),
      });
    } catch {
      // The server is down or the client has gone: the other side sees the same.
      if (!response.writableEnded) response.destroy();
    }
  });

  const actions = {
    /** @param {import("./proxy-plan.mjs").Rule} rule */
    rule: (rule) => plan.addRule(rule),
    /** @param {Record<string, number>} chances */
    chances: (chances) => plan.setChances(chances),
    /** Lets held answers go. */
    open() {
      gate.resolve(undefined);
      gate = Promise.withResolvers();
    },
    reset() {
      actions.open();
      plan.clear();
      log = [];
      counts = {};
    },
    log: () => log.slice(-REQUESTS_KEPT),
    counts: () => ({ ...counts }),
  };
  const control = await serveRoutes(actions);

  async function stop() {
    front.close();
    control.close();
    upstream.close();
  }
  return { url: front.url, control: control.url, ...actions, stop };
}

if (import.meta.main) {
  const { values } = parseArgs({
    options: {
      target: { type: "string" },
      seed: { type: "string", default: "1" },
      chance: { type: "string", multiple: true, default: [] },
      "max-delay-ms": { type: "string", default: "200" },
    },
  });
  if (!values.target) throw new Error("--target URL is required");
  const chances = Object.entries(pairs(values.chance)).map(([name, p]) => [name, Number(p)]);
  const { url, control, stop } = await startProxy({
    target: values.target,
    seed: Number(values.seed),
    chances: Object.fromEntries(chances),
    maxDelayMs: Number(values["max-delay-ms"]),
  });
  announce({ url, control }, stop);
}
