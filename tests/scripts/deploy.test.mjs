import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "./project.mjs";

/** Records its calls, keeps one secret, and fails the command named by FAIL. */
const WRANGLER = `
  const line = args.join(" ");
  fs.appendFileSync("calls", line + "\\n");
  if (process.env.FAIL && line.startsWith(process.env.FAIL)) process.exit(1);
  if (line.startsWith("secret put")) fs.writeFileSync("secret", fs.readFileSync(0));
  if (line.startsWith("secret list")) {
    const secrets = fs.existsSync("secret") ? [{ name: "ADMIN_KEY", type: "secret_text" }] : [];
    console.log(process.env.LIST ?? "[a notice]\\n" + JSON.stringify(secrets, null, 2));
  }`;

function withFakeWrangler(t) {
  const project = Project.for(t, { packages: false });
  project.fake("node_modules/.bin/wrangler", WRANGLER);
  return {
    project,
    deploy: (args = [], env = {}) => project.npm(["run", "deploy", "--", ...args], env),
    calls: () => project.read("calls").trim().split("\n"),
  };
}

test("the real wrangler accepts the bundle and its bindings in a dry run", async (t) => {
  const project = Project.for(t);
  const output = await project.npm(["run", "deploy", "--", "--dry-run"]).succeeds();
  assert.match(output, /env\.DB .*D1 Database/);
  assert.match(output, /env\.BELL .*Durable Object/);
  assert.match(output, /nothing was deployed/);
  assert.ok(!project.has(".deploy.vars"));
});

test("--dry-run is a dry run even where npm takes the flag for itself", async (t) => {
  const { project, calls } = withFakeWrangler(t);
  await project.npm(["run", "deploy", "--dry-run"]).succeeds();
  assert.deepEqual(calls(), ["deploy --dry-run"]);
});

test("a first deploy uploads, migrates and then sets the key", async (t) => {
  const { deploy, calls } = withFakeWrangler(t);
  await deploy().succeeds();
  assert.deepEqual(calls(), [
    "deploy",
    "d1 migrations apply DB --remote --force",
    "secret list --format=json",
    "secret put ADMIN_KEY",
  ]);
});

test("the key is random, saved and never printed", async (t) => {
  const { project, deploy } = withFakeWrangler(t);
  const output = await deploy().succeeds();
  const key = project.read("secret");
  assert.match(key, /^[0-9a-f]{64}$/);
  assert.ok(!output.includes(key));
  const script = `${output.match(/^export .*/m)[0]}; printf %s "$FENCEPOST_KEY"`;
  assert.equal(await project.spawn("sh", ["-c", script]).succeeds(), key);
});

test("a repeated deploy leaves the key alone", async (t) => {
  const { project, deploy } = withFakeWrangler(t);
  project.write("secret", "the key that clients use");
  await deploy().succeeds();
  assert.equal(project.read("secret"), "the key that clients use");
  assert.ok(!project.has(".deploy.vars"));
});

test("a deploy that failed to set the key sets the same one when repeated", async (t) => {
  const { project, deploy } = withFakeWrangler(t);
  await deploy([], { FAIL: "secret put" }).fails();
  const saved = project.read(".deploy.vars");
  await deploy().succeeds();
  assert.equal(saved, `ADMIN_KEY=${project.read("secret")}\n`);
});

test("a failed upload stops the deploy", async (t) => {
  const { deploy, calls } = withFakeWrangler(t);
  await deploy([], { FAIL: "deploy" }).fails();
  assert.deepEqual(calls(), ["deploy"]);
});

test("no key is set unless it is known that there is none", async (t) => {
  const { project, deploy } = withFakeWrangler(t);
  await deploy([], { FAIL: "secret list" }).fails();
  assert.match(await deploy([], { LIST: "something else" }).fails(), /left alone/);
  assert.ok(!project.has("secret"));
});

test("every step uses the environment given, which has a key file of its own", async (t) => {
  const { project, deploy, calls } = withFakeWrangler(t);
  await deploy(["-e", "staging"]).succeeds();
  assert.equal(calls().filter((call) => /(-e |--env=)staging/.test(call)).length, 4);
  assert.ok(project.has(".deploy.vars.staging"));
});
