// `npm run deploy` with the real wrangler, against a stand-in for Cloudflare.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Cloudflare } from "./cloudflare.mjs";
import { Project } from "./project.mjs";

const STAGING = `
[[env.staging.d1_databases]]
binding = "DB"
database_name = "fencepost-staging"
`;

async function setUp(t) {
  const project = Project.for(t);
  const cloudflare = await Cloudflare.for(t);
  const deploy = (args = [], env = {}) =>
    project.npm(["run", "deploy", "--", ...args], { ...cloudflare.env, ...env });
  return { project, cloudflare, deploy };
}

test("a dry run checks the bundle and its bindings, even where npm takes the flag", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const output = await deploy(["--dry-run"]).succeeds();
  assert.match(output, /env\.DB .*D1 Database/);
  assert.match(output, /env\.BELL .*Durable Object/);
  assert.match(output, /nothing was deployed/);
  await project.npm(["run", "deploy", "--dry-run"], cloudflare.env).succeeds();
  assert.deepEqual(cloudflare.requests, []);
  assert.ok(!project.has(".deploy.vars"));
});

test("a mistyped flag changes nothing", async (t) => {
  const { cloudflare, deploy } = await setUp(t);
  assert.match(await deploy(["--evn", "staging"]).fails(), /Unknown argument: evn/);
  assert.deepEqual(cloudflare.requests, []);
});

test("a first deploy migrates before it uploads, and goes on after any step fails", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const failAt = async (request) => {
    cloudflare.failing = request;
    assert.match(await deploy().fails(), /told to fail/);
    cloudflare.failing = undefined;
    return cloudflare.changes.splice(0);
  };
  assert.deepEqual(await failAt(/^POST .*database$/), []);
  assert.deepEqual(await failAt(/query$/), ["create fencepost"]);
  assert.deepEqual(await failAt(/^PUT .*fencepost$/), ["migrate fencepost"]);
  assert.deepEqual(await failAt(/^PUT .*secrets$/), ["upload fencepost"]);
  const saved = project.read(".deploy.vars");

  const output = await deploy().succeeds();
  assert.deepEqual(cloudflare.changes, ["upload fencepost", "set ADMIN_KEY of fencepost"]);
  const key = cloudflare.workers.get("fencepost").secrets.ADMIN_KEY;
  assert.match(key, /^[0-9a-f]{64}$/);
  assert.equal(saved, `ADMIN_KEY=${key}\n`);
  assert.ok(!output.includes(key));
  const script = `${output.match(/^export .*/m)[0]}; printf %s "$FENCEPOST_KEY"`;
  assert.equal(await project.spawn("sh", ["-c", script]).succeeds(), key);
});

test("no key is set unless it is known that there is none", async (t) => {
  const { cloudflare, deploy } = await setUp(t);
  cloudflare.onUpload = () => {
    cloudflare.failing = /^GET .*secrets$/;
  };
  await deploy().fails();
  assert.deepEqual(cloudflare.changes, [
    "create fencepost",
    "migrate fencepost",
    "upload fencepost",
  ]);
});

test("--name, --env, --cwd and --env-file reach every step", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const paths = /^(main|directory|migrations_dir) = "/gm;
  const config = `${project.read("wrangler.toml")}${STAGING}migrations_dir = "migrations"\n`;
  project.write("elsewhere/wrangler.toml", config.replace(paths, "$&../"));
  project.write("elsewhere/account", "CLOUDFLARE_ACCOUNT_ID=other-account\n");
  const flags = ["--name", "blue", "-e", "staging", "--cwd", "elsewhere", "--env-file", "account"];
  await deploy(flags, { CLOUDFLARE_ACCOUNT_ID: undefined }).succeeds();

  const steps = ["create blue", "migrate blue", "upload blue", "set ADMIN_KEY of blue"];
  assert.deepEqual(cloudflare.changes, steps);
  assert.equal(cloudflare.databaseOf("blue"), "blue");
  const accounts = new Set(cloudflare.requests.map(({ account }) => account).filter(Boolean));
  assert.deepEqual([...accounts], ["other-account"]);
  assert.ok(project.has(".deploy.vars.blue.staging"));
  assert.deepEqual(fs.globSync("elsewhere/.wrangler-*", { cwd: project.dir }), []);
});

test("--profile reaches every step, and an environment has its own database and key", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  project.write("wrangler.toml", project.read("wrangler.toml") + STAGING);
  for (const profile of ["default", "work"]) {
    const login = `oauth_token = "${profile}-token"\nexpiration_time = "2999-01-01T00:00:00Z"\n`;
    project.write(`home/.config/.wrangler/config/${profile}.toml`, login);
  }
  const home = { HOME: project.path("home"), XDG_CONFIG_HOME: project.path("home/.config") };
  const env = { ...home, CLOUDFLARE_API_TOKEN: undefined };
  await deploy(["--profile", "work", "--env", "staging"], env).succeeds();

  assert.deepEqual(
    [...new Set(cloudflare.requests.map(({ token }) => token))],
    ["Bearer work-token"],
  );
  assert.equal(cloudflare.databaseOf("fencepost-staging"), "fencepost-staging");
  assert.equal(cloudflare.changes.at(-1), "set ADMIN_KEY of fencepost-staging");
  assert.ok(project.has(".deploy.vars.staging.work"));
});

test("an environment that is not configured does not share the first database", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const { uuid } = cloudflare.addDatabase("fencepost");
  const config = project.read("wrangler.toml");
  project.write(
    "wrangler.toml",
    config.replace(/^database_name.*/m, `$&\ndatabase_id = "${uuid}"`),
  );
  await deploy(["--env", "trial"]).succeeds();
  assert.equal(cloudflare.databaseOf("fencepost-trial"), "fencepost-trial");
  assert.equal(cloudflare.changes.at(-1), "set ADMIN_KEY of fencepost-trial");
});

test("a Worker that was deployed with --name keeps its database and its key", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  cloudflare.addWorker("blue", cloudflare.addDatabase("fencepost"), { ADMIN_KEY: "in use" });
  await deploy(["--name=blue"]).succeeds();
  assert.deepEqual(cloudflare.changes, ["migrate fencepost", "upload blue"]);
  assert.equal(cloudflare.databaseOf("blue"), "fencepost");
  assert.ok(!project.has(".deploy.vars.blue"));
});
