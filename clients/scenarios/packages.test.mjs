// Each client is installed in an empty project, from a built package and from a git URL, and runs
// its example there. PYTHON names an interpreter that has `build`.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startServer } from "../../tests/server/serve.mjs";

const root = resolve(import.meta.dirname, "../..");
const scratch = fs.mkdtempSync(join(tmpdir(), "fencepost-packages-"));
const server = await startServer();
after(async () => {
  await server.stop();
  fs.rmSync(scratch, { recursive: true });
});

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(PYTHONPATH|GIT_(DIR|INDEX_FILE|WORK_TREE)|npm_config_local_prefix)$/.test(name),
);
const env = {
  ...Object.fromEntries(inherited),
  FENCEPOST_URL: server.url,
  FENCEPOST_KEY: server.key,
};
const directory = () => fs.mkdtempSync(join(scratch, "project-"));

async function run(cwd, command, ...args) {
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

/** A repository whose one commit is the work tree as it is now. */
async function snapshot() {
  const repository = directory();
  const git = (...args) => run(repository, "git", ...args);
  await git("init", "--quiet");
  await git(`--work-tree=${root}`, "add", "--all");
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  await git(...author, "commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message=Snapshot");
  return `git+${pathToFileURL(repository)}`;
}
const gitUrl = await snapshot();

async function assertExampleCounts(example) {
  const runs = async () => Number((await example()).match(/^run (\d+), under token \d+$/m)[1]);
  const first = await runs();
  assert.equal(await runs(), first + 1);
}

async function installWithPip(source) {
  const project = directory();
  await run(project, process.env.PYTHON, "-m", "venv", "--without-pip", "venv");
  const python = join(project, "venv/bin/python");
  await run(project, process.env.PYTHON, "-m", "pip", "--python", python, "install", source);
  fs.copyFileSync(join(root, "clients/python/example.py"), join(project, "example.py"));
  await assertExampleCounts(() => run(project, python, "example.py"));
  // mypy takes the types of an installed package only if that declares them.
  const mypy = ["-m", "mypy", "--strict", "--python-executable", python, "example.py"];
  await run(project, process.env.PYTHON, ...mypy);
}

async function installWithNpm(source) {
  const project = directory();
  fs.writeFileSync(join(project, "package.json"), '{"type": "module"}');
  // Offline and with an empty cache, the install fails if it needs any other package.
  await run(project, "npm", "install", "--offline", "--cache", directory(), source);
  const installed = fs.readdirSync(join(project, "node_modules"));
  const packages = installed.filter((name) => !name.startsWith("."));
  assert.deepEqual(packages, ["fencepost"]);
  fs.copyFileSync(join(root, "clients/typescript/example.ts"), join(project, "example.ts"));
  const tsc = join(root, "node_modules/.bin/tsc");
  await run(project, tsc, "--strict", "--target", "es2022", "--module", "nodenext", "example.ts");
  await assertExampleCounts(() => run(project, process.execPath, "example.js"));
}

const built = (out, ending) =>
  join(
    out,
    fs.readdirSync(out).find((name) => name.endsWith(ending)),
  );

test("the Python client installs from its wheel", async () => {
  const out = directory();
  await run(root, process.env.PYTHON, "-m", "build", "--outdir", out, "clients/python");
  await installWithPip(built(out, ".whl"));
});

test("the Python client installs from a git URL", () =>
  installWithPip(`${gitUrl}#subdirectory=clients/python`));

test("the TypeScript client installs from its tarball", async () => {
  const out = directory();
  await run(root, "npm", "pack", "./clients/typescript", "--pack-destination", out);
  await installWithNpm(built(out, ".tgz"));
});

test("the TypeScript client installs from a git URL, without the Worker's tools", () =>
  installWithNpm(gitUrl));
