// The service on this machine: migrations, then `wrangler dev`.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { configFlags, flagValue, forward } from "./flags.mjs";
import { capture, Failure, launch, step } from "./process.mjs";

const DEFAULTS = {
  "--ip": "127.0.0.1",
  // Any free port, so that two servers do not race for the same one.
  "--inspector-port": "0",
  // Its menu redraws the last lines of the terminal.
  "--show-interactive-dev-session": "false",
};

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
  step("Applying migrations");
  const storage = [...forward(args, "--persist-to", "--persistTo"), ...configFlags(args)];
  await capture("wrangler", ["d1", "migrations", "apply", "DB", "--local", "--force", ...storage]);

  step("Starting wrangler dev");
  const defaults = Object.entries(DEFAULTS)
    .filter(([flag]) => !args.includes(flag) && flagValue(args, flag) === undefined)
    .map(([flag, value]) => `${flag}=${value}`);
  const { child, status: ended } = launch(
    "wrangler",
    ["dev", ...defaults, ...args],
    ["ignore", "inherit", "inherit", "ipc"],
  );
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
  const secure = flagValue(args, "--local-protocol") === "https";
  const url = `${secure ? "https" : "http"}://${reachableHost(ip)}:${port}`;
  // Over HTTPS the certificate is self-signed, and fetch would refuse it.
  while (!secure && !(await answers(url))) await Promise.race([sleep(100), endedEarly]);
  return { url, ended, stop };
}

/** @param {string} ip */
function reachableHost(ip) {
  if (["0.0.0.0", "*", "::", "[::]"].includes(ip)) return "127.0.0.1";
  return ip.includes(":") && !ip.startsWith("[") ? `[${ip}]` : ip;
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
