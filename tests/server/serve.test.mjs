import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

test("closing standard input ends workerd and removes its storage", async (context) => {
  const child = spawn(process.execPath, [join(import.meta.dirname, "serve.mjs")], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  context.after(() => child.kill());
  const [line] = await once(createInterface(child.stdout), "line");
  const { url, storage } = JSON.parse(line);
  assert.equal((await fetch(`${url}/healthz`)).status, 200);

  child.stdin.end();
  assert.deepEqual(await once(child, "exit"), [0, null]);
  await assert.rejects(fetch(`${url}/healthz`));
  assert.equal(existsSync(storage), false);
});
