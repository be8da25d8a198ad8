// Plays every scenario against one or more clients, many at a time on one server. See README.md.
import { after, describe, test } from "node:test";
import { startProxy } from "../../tests/server/proxy.mjs";
import { startServer } from "../../tests/server/serve.mjs";
import { Driver } from "./driver.mjs";
import * as following from "./list/following.mjs";
import * as gateways from "./list/gateways.mjs";
import * as gone from "./list/gone.mjs";
import * as history from "./list/history.mjs";
import * as holding from "./list/holding.mjs";
import * as matching from "./list/matching.mjs";
import * as overload from "./list/overload.mjs";
import * as processes from "./list/processes.mjs";
import * as proxies from "./list/proxies.mjs";
import * as queues from "./list/queues.mjs";
import * as renewal from "./list/renewal.mjs";
import * as resending from "./list/resending.mjs";
import * as service from "./list/service.mjs";
import * as sharing from "./list/sharing.mjs";
import * as state from "./list/state.mjs";
import * as tasks from "./list/tasks.mjs";
import * as waiting from "./list/waiting.mjs";
import * as workers from "./list/workers.mjs";
import { Stage } from "./stage.mjs";

// Those that mostly wait come first, so that the quick ones run beside them.
const LISTS = [
  ...[gone, renewal, gateways, overload, waiting, following, resending, workers, tasks, sharing],
  ...[processes, proxies, matching, holding, state, history, service, queues],
];
const CHANCES = {
  drop_request: 0.08,
  drop_answer: 0.08,
  delay_request: 0.05,
  delay_answer: 0.05,
  repeat_request: 0.06,
};
/** What a client does not do. Rust cancels through its own observer. */
const LACKS = {
  typescript: ["forking"],
  "python sync": ["cancelling"],
  rust: ["cancelling", "stepping"],
};
const AT_ONCE = Number(process.env.AT_ONCE ?? 20);

const commands = [[]];
for (const word of process.argv.slice(2)) {
  if (word === "--and") commands.push([]);
  else commands.at(-1).push(word);
}
if (commands.some(([, separator, program]) => separator !== "--" || !program)) {
  throw new Error("Usage: node run.mjs NAME -- DRIVER ARGS… [--and NAME -- DRIVER ARGS…]");
}
const wanted = new RegExp(process.env.SCENARIO ?? "");
const server = await startServer();
const env = { FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
const drivers = commands.map(([name, , ...command]) => new Driver(name, command, env));
let seed = Number(process.env.SEED ?? 0);

/** Registers the scenarios of one kind. Without `chances` there is no proxy. */
function play(kind, route, chances) {
  for (const [name, scenario] of LISTS.flatMap((list) => Object.entries(list[kind] ?? {}))) {
    const options = { target: server.url, seed: ++seed, chances, maxDelayMs: 150 };
    if (!wanted.test(name)) continue;
    for (const driver of drivers.filter((each) => !LACKS[each.name]?.includes(kind))) {
      test(`${driver.name}: ${name} (${route})`, { timeout: 240_000 }, async (t) => {
        const stage = new Stage(driver, server, chances && (await startProxy(options)));
        t.after(() => stage.clear());
        await scenario(stage);
      });
    }
  }
}

describe("together on the server", { concurrency: AT_ONCE }, () => {
  play("confirming", "scripted faults", {});
  play("scripted", "scripted faults", {});
  play("everywhere", "random faults", CHANCES);
  play("everywhere", "direct");
  play("direct", "direct");
  play("cancelling", "scripted faults", {});
  play("carrying", "scripted faults", {});
  play("queuing", "scripted faults", {});
  play("stepping", "direct");
  play("forking", "direct");
  if (process.platform === "linux") play("sleeping", "direct");
});
describe("alone on the server", () => play("alone", "scripted faults", {}));

after(async () => {
  for (const driver of drivers) driver.stop();
  await server.stop();
});
