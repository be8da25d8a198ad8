// Plays every scenario against one client: node run.mjs NAME -- DRIVER ARGS…  See README.md.
import { after, describe, test } from "node:test";
import { startProxy } from "../../tests/server/proxy.mjs";
import { startServer } from "../../tests/server/serve.mjs";
import { Driver } from "./driver.mjs";
import * as history from "./list/history.mjs";
import * as holding from "./list/holding.mjs";
import * as renewal from "./list/renewal.mjs";
import * as resending from "./list/resending.mjs";
import * as service from "./list/service.mjs";
import * as state from "./list/state.mjs";
import * as waiting from "./list/waiting.mjs";
import { Stage } from "./stage.mjs";

const LISTS = [waiting, renewal, holding, state, resending, history, service];
const CHANCES = {
  drop_request: 0.08,
  drop_answer: 0.08,
  delay_request: 0.05,
  delay_answer: 0.05,
  repeat_request: 0.06,
};

const [client, separator, ...command] = process.argv.slice(2);
if (separator !== "--" || command.length === 0) {
  throw new Error("Usage: node run.mjs NAME -- DRIVER ARGS…");
}
const wanted = new RegExp(process.env.SCENARIO ?? "");
const server = await startServer();
const driver = new Driver(command, { FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key });
let seed = Number(process.env.SEED ?? 0);

/** Registers the scenarios of one kind. Without `chances` there is no proxy. */
function play(kind, route, chances) {
  for (const [name, scenario] of LISTS.flatMap((list) => Object.entries(list[kind] ?? {}))) {
    const options = { target: server.url, seed: ++seed, chances, maxDelayMs: 150 };
    if (!wanted.test(name)) continue;
    test(`${name} (${route})`, { timeout: 240_000 }, async (t) => {
      const proxy = chances && (await startProxy(options));
      const stage = new Stage(driver, server, proxy);
      t.after(async () => {
        await driver.abandon(stage.handles);
        await proxy?.stop();
      });
      await scenario(stage);
    });
  }
}

describe(client, { concurrency: 6 }, () => {
  play("scripted", "scripted faults", {});
  play("everywhere", "random faults", CHANCES);
  play("everywhere", "direct");
  play("direct", "direct");
});
describe(`${client}, alone on the server`, () => play("alone", "scripted faults", {}));

after(async () => {
  driver.stop();
  await server.stop();
});
