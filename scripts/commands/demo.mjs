// `npm run demo`: the paused-writer story, against a local server with storage of its own.

import { setTimeout as sleep } from "node:timers/promises";
import { ensureBundle } from "../lib/bundle.mjs";
import { startDevServer } from "../lib/dev-server.mjs";
import { ensureKey } from "../lib/keys.mjs";
import { tempDir } from "../lib/paths.mjs";
import { Failure } from "../lib/process.mjs";

const LEASE = "board";
const PAUSE_MS = 2_500;

/** @typedef {(status: number, path: string, body?: object) => Promise<any>} Call */

export default async function demo() {
  await ensureBundle();
  const key = await ensureKey(".dev.vars");
  const storage = await tempDir("demo");
  const server = await startDevServer(["--port=0", `--persist-to=${storage}`, "--log-level=error"]);
  try {
    await story(caller(server.url, key));
  } finally {
    await server.stop();
  }
}

/** @param {Call} call */
async function story(call) {
  const a = await call(200, "acquire", { lease: LEASE, holder: "A", ttl_ms: 2_000 });
  console.log(`\nA acquires "${LEASE}" for ${a.ttl_ms / 1000} s and gets token ${a.token}.`);

  console.log(`A pauses for ${PAUSE_MS / 1000} s, and its lease runs out.`);
  await sleep(PAUSE_MS);

  const b = await call(200, "acquire", { lease: LEASE, holder: "B" });
  console.log(`B acquires it, gets token ${b.token} and hears that A's ${b.previous.ended}.`);

  await call(200, "write", { ...b, set: { plan: "B's plan" } });
  console.log(`B writes plan = "B's plan": 200.`);

  const refusal = await call(409, "write", { ...a, set: { plan: "A's stale plan" } });
  console.log(`A wakes and writes plan = "A's stale plan": 409 ${refusal.code}.`);
  console.log(`    ${refusal.detail}`);

  const { value, holder, token } = await call(200, `state?lease=${LEASE}&key=plan`);
  console.log(`The plan is still "${value}", written by ${holder} with token ${token}.\n`);
}

/**
 * @param {string} url
 * @param {string} key
 * @returns {Call} calls a route, and fails unless it answers with the status given
 */
function caller(url, key) {
  return async (status, path, body) => {
    const answer = await fetch(`${url}/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify(body),
    });
    if (answer.status === status) return answer.json();
    throw new Failure(`${path} answered ${answer.status}, not ${status}: ${await answer.text()}`);
  };
}
