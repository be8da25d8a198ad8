// examples/repository.sh, on real git and the real server.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { startServer } from "../../tests/server/serve.mjs";

test("three agents and a reviewer share a repository, and no commit is lost", async (t) => {
  const server = await startServer();
  t.after(() => server.stop());
  const env = { ...process.env, FENCEPOST_URL: server.url, FENCEPOST_KEY: server.key };
  const { stdout, stderr } = await promisify(execFile)("sh", ["examples/repository.sh"], { env });
  assert.match(stderr, /src\/\*\*\/\*\.py is a pattern, so it stands for all of src\//);

  // Without the time that each hold has left, and the advice that follows it.
  const timeless = stdout
    .replace(/, for \d.*|\. Commit what.*|\d+m( \d+s)?/g, "")
    .replace(/ +/g, " ");
  const lines = timeless.trimEnd().split("\n");
  const history = lines.splice(-5).map((line) => line.replace("main has: ", ""));
  assert.deepEqual(lines, [
    "Reserved src/ as claude.",
    "claude edits src/parser.py",
    "claude exits, and its hold stays with its work",
    'codex is told: src/ is held by claude ("new parser, on claude")',
    "gemini edits docs/guide.md",
    "claude and gemini land their work",
    "Reserved src/ for reading as reviewer.",
    'codex is told: src/ is held for reading by reviewer ("review, on main")',
    "PATH HOLDER MODE LEFT WHY",
    "src/ reviewer shared review, on main",
    "Released src/.",
    "codex is told: Your copy of src/parser.py is behind main",
    "codex edits src/parser.py",
    "codex stalls while it holds main",
    "gemini edits docs/guide.md",
    "gemini takes main over and lands",
    "codex wakes, forces its push and exits 76",
    "codex lands under a new grant",
  ]);
  // The first two landed at once, in either order.
  assert.deepEqual(history.splice(1, 2).sort(), ["Explain numbers", "Parse numbers"]);
  assert.deepEqual(history, ["Start", "Explain words", "Parse words"]);
});
