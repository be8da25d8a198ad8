// Each example, run against the real server. scripts/suites/examples.mjs provides the programs.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { after, describe, test } from "node:test";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { startPostgres } from "../../tests/server/postgres.mjs";
import { startServer } from "../../tests/server/serve.mjs";

const { PYTHON } = process.env;
const server = await startServer({ workers: [path.resolve("examples/own-table/worker.mjs")] });
after(() => server.stop());

async function lines(program, args, { env, input } = {}) {
  const settings = { FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key, ...env };
  const running = promisify(execFile)(program, args, { env: { ...process.env, ...settings } });
  running.child.stdin.end(input);
  return (await running).stdout.trimEnd().split("\n");
}

describe("examples", { concurrency: true }, () => {
  test("standbys take over from a leader that crashes, and no version is lost", async () => {
    const shown = await lines("sh", ["examples/leader.sh"]);
    const [first, , second, third] = shown.map((line) => line.split(" ")[0]);
    assert.deepEqual([first, second, third].sort(), ["north", "south", "west"]);
    assert.deepEqual(shown, [
      `${first} leads and writes version 1`,
      `${first} crashes`,
      `${second} leads and writes version 2`,
      `${third} leads and writes version 3`,
      `version 3: {"leader": "${third}"}`,
    ]);
  });

  test("each record of each partition is counted once, though a worker was frozen", async () => {
    const [frozen, woken, ...finished] = await lines(PYTHON, ["examples/partitions.py"]);
    assert.match(frozen, /^sleepy is frozen/);
    assert.match(woken, /^sleepy wakes and is fenced/);
    assert.deepEqual(
      finished,
      Array.from({ length: 8 }, (_, n) => `partition ${n} has 5 records that add up to 15`),
    );
  });

  test("a stuck task moves to the named worker, and the old one is fenced", async () => {
    assert.deepEqual(await lines(process.env.REASSIGN, []), [
      "worker-1 is stuck, so its task goes to worker-2",
      `worker-2 goes on from worker-1's outline: "three parts"`,
      "worker-1 wakes and is fenced: stale_token",
      "the report is by worker-2",
    ]);
  });

  test("a Worker's own table refuses a stale write and a delayed one", async () => {
    // Node 22 has no `await using`, so it is compiled away.
    const build = {
      entryPoints: ["examples/own-table/writers.ts"],
      target: "node22",
      write: false,
    };
    const options = {
      input: buildSync(build).outputFiles[0].text,
      env: { DOCUMENTS_URL: server.workers[0] },
    };
    assert.deepEqual(await lines("node", ["--input-type=module"], options), [
      "a-1: saved, and the row holds a-1",
      "a-2: refused, and the row holds a-1",
      "b-1: saved, and the row holds b-1",
      "b-2: saved, and the row holds b-2",
      "b-1: refused, and the row holds b-2",
    ]);
  });

  test("a row in PostgreSQL refuses the old holder before the new one has written", async (t) => {
    const postgres = await startPostgres();
    t.after(postgres.stop);
    const env = { DATABASE_URL: postgres.url };
    assert.deepEqual(await lines(PYTHON, ["examples/postgres.py"], { env }), [
      "a writes 101: fenced",
      "b writes 120: applied",
      "the balance is 120",
    ]);
  });
});
