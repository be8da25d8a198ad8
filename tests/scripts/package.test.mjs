// `fencepost-server` outside the checkout: from its package and from a git URL.
// PYTHON names an interpreter that has pytest and httpx.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { Cloudflare } from "./cloudflare.mjs";
import { caller, Directory, eventually, liveProcesses, Project, root } from "./project.mjs";

const BIN = "node_modules/.bin/fencepost-server";
const INSTALL = ["install", "--prefer-offline", "--no-audit", "--no-fund"];
/** There is no Rust here, nor any way to get it. */
const NODE_ALONE = { PATH: path.dirname(process.execPath), FENCEPOST_NO_BUILD: undefined };

async function serve(directory, flags, env = NODE_ALONE) {
  const command = directory.spawn(directory.path(BIN), ["--port", "0", "--json", ...flags], env);
  const [line] = await command.prints(/^\{"url".*\n/m);
  const ready = JSON.parse(line);
  assert.equal(command.stdout, line);
  assert.deepEqual(Object.keys(ready), ["url", "key"]);
  return { command, ...ready, call: caller(ready) };
}

/** The programs in one language on the page about testing. */
function examples(language) {
  const page = fs.readFileSync(path.join(root, "docs/guides/testing-your-code.md"), "utf8");
  return [...page.matchAll(/```(\w+)\n(.*?)```/gs)].flatMap(([, kind, code]) =>
    kind === language ? [code] : [],
  );
}

const repository = new Directory();
// npm cannot clone from a path with a space in it.
const link = `${repository.dir.replace(/fencepost's copy /, "fencepost-")}.git`;
const GIT_URL = `git+${pathToFileURL(link)}`;
before(async () => {
  const git = (...args) => repository.spawn("git", args).succeeds();
  await git("init");
  await git(`--work-tree=${root}`, "add", "--all");
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  await git(...author, "commit", "--no-verify", "--no-gpg-sign", "--message=Snapshot");
  assert.doesNotMatch(await git("ls-files"), /\.wasm$/m);
  fs.symlinkSync(repository.path(".git"), link);
});
after(() => fs.rmSync(link) ?? repository.remove());

describe("the package, beside the TypeScript client from git", () => {
  const user = new Directory();
  after(() => user.remove());
  before(async () => {
    const project = new Project();
    after(() => project.remove());
    const destination = ["--pack-destination", user.path("packages")];
    await project.npm(["run", "pack:server", "--", ...destination]).succeeds();
    user.write("package.json", '{"type": "module"}');
    await user.npm([...INSTALL, GIT_URL, ...fs.globSync(user.path("packages/*.tgz"))]).succeeds();
  });

  test("serves the API and the dashboard, runs clean-up, and leaves nothing behind", async () => {
    fs.mkdirSync(user.path("tmp"));
    const server = await serve(user, ["--temporary"], { ...NODE_ALONE, TMPDIR: user.path("tmp") });
    assert.match(await (await fetch(server.url)).text(), /<title>.*Fencepost/);
    assert.ok((await server.call("stats")).service.cleaned_at > 0);

    const family = server.command.family().map(({ pid }) => pid);
    process.kill(server.command.pid, "SIGTERM");
    await eventually("the end", () => !liveProcesses().some(({ pid }) => family.includes(pid)));
    assert.deepEqual(fs.globSync("tmp/fencepost-*", { cwd: user.dir }), []);
    assert.ok(!user.has(".fencepost"));
  });

  test("keeps the data and the key in --persist-to", async () => {
    fs.mkdirSync(user.path("my data"));
    const first = await serve(user, ["--persist-to", "my data"]);
    assert.equal(user.read("my data/.gitignore"), ".dev.vars*\n");
    const { token } = await first.call("acquire", { lease: "kept", holder: "a", ttl_ms: 600_000 });
    first.command.ctrlC();
    await first.command.ended;

    const second = await serve(user, ["--persist-to", "my data"]);
    assert.equal(second.key, first.key);
    assert.equal((await second.call("lease?lease=kept")).token, token);

    const taken = ["--temporary", "--port", new URL(second.url).port];
    assert.match(await user.spawn(user.path(BIN), taken).fails(), /^error: .*in use/im);
    await second.command.kill();
  });

  test("is what the git copy's command runs, so nothing is compiled", async () => {
    const flags = ["--temporary", "--port=0", "--until-eof"];
    const command = ["node_modules/fencepost/server/bin.mjs", ...flags];
    // With the tests' flags for V8, workerd would print a warning first.
    const env = {
      ...NODE_ALONE,
      FENCEPOST_CACHE: user.path("cache"),
      MINIFLARE_WORKERD_V8_FLAGS: "",
    };
    assert.match(await user.spawn("node", command, env).succeeds(), /^\s*Fencepost is ready/);
    assert.deepEqual(fs.globSync("cache/server-*", { cwd: user.dir }), []);
  });

  test("refuses bad flags", async () => {
    const refusal = (...flags) => user.spawn(user.path(BIN), flags).fails();
    assert.match(await refusal("--port", "eighty"), /--port takes a number/);
    assert.match(await refusal("--temporary", "--persist-to", "x"), /either --temporary or/);
    assert.match(await refusal("--prot", "1"), /Unknown option '--prot'/);
  });

  test("deploys itself, and not the Worker of the project that installed it", async (t) => {
    const cloudflare = await Cloudflare.for(t);
    user.write("wrangler.toml", 'name = "theirs"\n');
    user.write(".gitignore", "node_modules");
    await user.spawn(user.path(BIN), ["deploy"], { ...NODE_ALONE, ...cloudflare.env }).succeeds();
    const steps = ["create", "upload", "migrate", "set ADMIN_KEY of"];
    assert.deepEqual(
      cloudflare.changes,
      steps.map((step) => `${step} fencepost`),
    );
    const { ADMIN_KEY } = cloudflare.workers.get("fencepost").secrets;
    assert.equal(user.read(".deploy.vars"), `ADMIN_KEY=${ADMIN_KEY}\n`);
    assert.equal(user.read(".gitignore"), "node_modules\n.deploy.vars*\n");
  });

  test("carries the step that an upgrade repeats", () => {
    const file = "scripts/upgrade/copy-state.sql";
    const original = fs.readFileSync(path.join(root, file), "utf8");
    assert.equal(user.read(`node_modules/fencepost-server/${file}`), original);
  });

  test("passes the docs' tests for Node", async () => {
    for (const [index, code] of examples("js").entries()) user.write(`${index}.test.js`, code);
    const run = user.spawn("node", ["--test"], { NODE_TEST_CONTEXT: undefined });
    assert.match(await run.succeeds(), /pass 2$/m);
  });

  test("passes the docs' tests for pytest", async () => {
    const python = (...args) =>
      user.spawn(process.env.PYTHON, ["-m", ...args], { PYTHONPATH: user.path("site") }).succeeds();
    await python("pip", "install", "--no-deps", "--target=site", path.join(root, "clients/python"));
    for (const [index, code] of examples("python").entries())
      user.write(`py/test_${index}.py`, code);
    assert.match(await python("pytest", "py"), /3 passed/);
  });

  test("stops a helper's server when the test process is killed", async () => {
    const script = `import("fencepost-server").then((m) => m.startServer()).then(console.log)`;
    const parent = user.spawn("node", ["-e", script]);
    await parent.prints(/url/);
    const family = parent.family();
    assert.ok(family.some(({ name }) => name.includes("workerd")));
    process.kill(parent.pid, "SIGKILL");
    const pids = family.map(({ pid }) => pid);
    await eventually("the end", () => !liveProcesses().some(({ pid }) => pids.includes(pid)));
  });
});

/** Checks that cargo can read the workspace, and hands over the bundle that is built already. */
const WORKER_BUILD = `
  const { execFileSync } = process.getBuiltinModule("child_process");
  execFileSync("cargo", ["metadata", "--no-deps", "--offline", "--format-version=1"]);
  console.log("a tool's chatter");
  fs.cpSync(process.env.BUILT, args[args.indexOf("--out-dir") + 1], { recursive: true });`;

test("from a git URL, the command builds on first use and only then", async (t) => {
  const user = Directory.for(t);
  user.write("package.json", "{}");
  await user.npm([...INSTALL, GIT_URL]).succeeds();

  const lock = fs.readFileSync(path.join(root, "Cargo.lock"), "utf8");
  const version = (crate) => lock.match(`name = "${crate}"\nversion = "(.+)"`)[1];
  user.write(`cache/wasm-bindgen-cli-${version("wasm-bindgen")}/.installed`, "");
  user.write(`cache/worker-build-${version("worker")}/.installed`, "");
  user.fake(`cache/worker-build-${version("worker")}/bin/worker-build`, WORKER_BUILD);
  const env = {
    FENCEPOST_CACHE: user.path("cache"),
    FENCEPOST_NO_BUILD: undefined,
    BUILT: path.join(root, "build"),
    npm_config_prefer_offline: "true",
  };
  const first = await serve(user, ["--temporary"], env);
  assert.match(first.command.output, /Building the Worker/);
  assert.equal((await first.call("acquire", { lease: "built", holder: "a" })).http, 200);
  const second = await serve(user, ["--temporary"], env);
  assert.doesNotMatch(second.command.output, /Installing|Building/);
  for (const { command } of [first, second]) command.ctrlC();
  await Promise.all([first.command.ended, second.command.ended]);

  assert.ok(user.has("node_modules/fencepost/scripts/upgrade/copy-state.sql"));
  const load = `import("fencepost/testing").then((m) => console.log(typeof m.startServer))`;
  assert.equal(await user.spawn("node", ["-e", load]).succeeds(), "function\n");
});
