// Gives a test a server of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const COMMAND = fileURLToPath(new URL("bin.mjs", import.meta.url));

/** @type {typeof import("./testing.d.mts").startServer} */
export async function startServer(test) {
  const flags = ["--temporary", "--port=0", "--json", "--until-eof"];
  const child = spawn(process.execPath, [COMMAND, ...flags], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(child, "close");
  async function stop() {
    child.stdin.destroy();
    await ended;
  }
  test?.after(stop);

  for await (const line of createInterface(child.stdout)) {
    return { ...JSON.parse(line), stop, [Symbol.asyncDispose]: stop };
  }
  const [status, signal] = await ended;
  throw new Error(`fencepost-server ended with ${status ?? signal} before it was ready.`);
}
