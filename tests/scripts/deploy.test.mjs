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

const DOMAIN = "leases.example.com";
/** Runs a command on a terminal, and answers no when it asks whether to continue. */
const DECLINE = `
import os, pty, sys
def read(terminal):
    output = os.read(terminal, 4096)
    if b"Would you like to continue?" in output and not hasattr(read, "answered"):
        read.answered = os.write(terminal, b"n")
    return output
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:], read)))`;

/** A project whose top-level Worker has a custom domain. Each step of a deploy starts wrangler. */
async function setUp(t) {
  const project = Project.for(t);
  const routes = `routes = [{ pattern = "${DOMAIN}", custom_domain = true }]\n`;
  project.write("wrangler.toml", routes + project.read("wrangler.toml"));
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

test("a first deploy goes on after any step fails", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const failAt = async (request) => {
    cloudflare.failing = request;
    assert.match(await deploy().fails(), /told to fail/);
    cloudflare.failing = undefined;
    return cloudflare.changes.splice(0);
  };
  assert.deepEqual(await failAt(/query$/), ["create fencepost", "upload fencepost"]);
  // No key is set unless it is known that there is none.
  cloudflare.onUpload = () => {
    cloudflare.failing ??= /^GET .*secrets$/;
  };
  assert.deepEqual(await failAt(), ["upload fencepost", "migrate fencepost"]);
  assert.ok(!project.has(".deploy.vars"));
  cloudflare.onUpload = () => {};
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
  assert.deepEqual(cloudflare.domains, { [DOMAIN]: "fencepost" });
  assert.equal(cloudflare.workers.get("fencepost").observability.logs.invocation_logs, false);
});

test("an upload that is declined fails, and changes nothing", async (t) => {
  const { project, cloudflare } = await setUp(t);
  cloudflare.addWorker("fencepost", cloudflare.addDatabase("fencepost"), {}, { source: "api" });
  const command = ["-c", DECLINE, "npm", "run", "deploy"];
  const env = { ...cloudflare.env, CI: "false" };
  const output = await project.spawn(process.env.PYTHON, command, env).fails();
  assert.match(output, /The upload was declined/);
  assert.doesNotMatch(output, /Deployed/);
  assert.deepEqual(cloudflare.changes, []);
});

test("--name, --env, --cwd and --env-file reach every step", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const paths = /^(main|directory|migrations_dir) = "/gm;
  const config = `${project.read("wrangler.toml")}${STAGING}migrations_dir = "migrations"\n`;
  project.write("elsewhere/wrangler.toml", config.replace(paths, "$&../"));
  project.write("elsewhere/account", "CLOUDFLARE_ACCOUNT_ID=other-account\n");
  const flags = ["--name", "blue", "-e", "staging", "--cwd", "elsewhere", "--env-file", "account"];
  await deploy(flags, { CLOUDFLARE_ACCOUNT_ID: undefined }).succeeds();

  const steps = ["create blue", "upload blue", "migrate blue", "set ADMIN_KEY of blue"];
  assert.deepEqual(cloudflare.changes, steps);
  assert.equal(cloudflare.databaseOf("blue"), "blue");
  assert.deepEqual(cloudflare.domains, {});
  const accounts = new Set(cloudflare.requests.map(({ account }) => account).filter(Boolean));
  assert.deepEqual([...accounts], ["other-account"]);
  assert.ok(project.has(".deploy.vars.blue.staging"));
  assert.deepEqual(fs.globSync("elsewhere/.wrangler-*", { cwd: project.dir }), []);
});

test("--profile reaches every step, and an environment has its own database, routes and key", async (t) => {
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
  assert.deepEqual(cloudflare.domains, {});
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
  const output = await deploy(["--env", "trial", "--dry-run"]).succeeds();
  assert.match(output, /Checking the upload of fencepost-trial\n/);
  assert.match(output, /env\.DB \(fencepost-trial\)/);
});

test("a Worker that was deployed with --name keeps its database, key and variables", async (t) => {
  const { project, cloudflare, deploy } = await setUp(t);
  const vars = { EVENT_RETENTION_MS: "2592000000", GROUP_COMMIT: "on" };
  cloudflare.addWorker(
    "blue",
    cloudflare.addDatabase("fencepost"),
    { ADMIN_KEY: "in use" },
    { vars },
  );
  await deploy(["--name=blue", "--var", "GROUP_COMMIT:off"]).succeeds();
  assert.deepEqual(cloudflare.changes, ["upload blue", "migrate fencepost"]);
  assert.equal(cloudflare.databaseOf("blue"), "fencepost");
  assert.deepEqual(cloudflare.workers.get("blue").vars, { ...vars, GROUP_COMMIT: "off" });
  assert.deepEqual(cloudflare.domains, {});
  assert.ok(!project.has(".deploy.vars.blue"));
});
