// The service on this machine: migrations, and then `wrangler dev`.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { readFlags } from "./flags.mjs";
import { migrateLocally } from "./migrate.mjs";
import { exitStatus, Failure, launch, step } from "./process.mjs";

const LOOPBACK = "127.0.0.1";
const DEFAULTS = {
  "--ip": LOOPBACK,
  // Any free port, so that two servers do not race for the same one.
  "--inspector-port": "0",
  // Its menu redraws the last lines of the terminal.
  "--show-interactive-dev-session": "false",
};
/** One stores a trace of every request, and the other opens the database without a key. */
const TOOLS_OFF = { X_LOCAL_OBSERVABILITY: "false", X_LOCAL_EXPLORER: "false" };
/** What wrangler says of its address and of cron, both of which `npm start` sees to. */
const NOISE = [
  /Ready on http/,
  /Running: .*wrangler-hint/,
  /Scheduled Workers are not automatically triggered/,
  /To manually trigger a scheduled event/,
  /\/cdn-cgi\/local\/scheduled/,
  /#test-cron-triggers-locally/,
  /^\s*$/,
];

/**
 * @typedef {object} DevServer
 * @property {string} url
 * @property {Promise<number>} ended wrangler's exit status
 * @property {() => Promise<number>} stop
 */

/**
 * Migrates the local database and serves it. Returns once the Worker answers.
 * @param {string[]} args flags of `wrangler dev`
 * @returns {Promise<DevServer>}
 */
export async function startDevServer(args) {
  if (readFlags(args)["local-protocol"] === "https") {
    throw new Failure("The local server speaks plain HTTP. For HTTPS, put a proxy in front of it.");
  }
  await migrateLocally(args);
  step("Starting the server");
  const defaults = Object.entries(DEFAULTS)
    .filter(([flag]) => !args.some((arg) => arg.split("=")[0] === flag))
    .map(([flag, value]) => `${flag}=${value}`);
  const child = launch("wrangler", ["dev", ...defaults, ...args], {
    env: { ...TOOLS_OFF, ...process.env },
    stdin: "ignore",
    stdout: [withoutNoise, "inherit"],
    stderr: [withoutNoise, "inherit"],
    buffer: false,
    ipc: true,
    serialization: "json",
  });
  const ended = child.then(exitStatus);
  const stop = () => {
    child.kill("SIGTERM");
    return ended;
  };
  const endedEarly = ended.then((status) => {
    throw new Failure(`wrangler dev ended with status ${status} before it was ready.`);
  });

  // wrangler tells its parent where it listens.
  const [message] = await Promise.race([once(child, "message"), endedEarly]);
  const { ip, port } = JSON.parse(message);
  const url = `http://${["0.0.0.0", "[::]"].includes(ip) ? LOOPBACK : ip}:${port}`;
  while (!(await answers(url))) await Promise.race([sleep(100), endedEarly]);
  return { url, ended, stop };
}

/** @param {unknown} line */
function* withoutNoise(line) {
  if (!NOISE.some((noise) => noise.test(String(line)))) yield line;
}

/** @param {string} url */
async function answers(url) {
  try {
    await (await fetch(`${url}/healthz`)).text();
    return true;
  } catch {
    return false;
  }
}
