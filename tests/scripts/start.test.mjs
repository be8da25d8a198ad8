import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { after, before, describe, test } from "node:test";
import { parseEnv } from "node:util";
import { caller, eventually, liveProcesses, Project } from "./project.mjs";

async function listener() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return { port: server.address().port, close: () => once(server.close(), "close") };
}

async function start(project, storage, port = 0) {
  const command = project.npm(["start", "--", "--port", `${port}`, "--persist-to", storage]);
  const [curl, url] = await command.prints(/^curl (http:\S+)\/v1\/acquire .*\n/m);
  const key = parseEnv(project.read(".dev.vars")).ADMIN_KEY;
  return { command, curl, url, key, call: caller({ url, key }) };
}

function runCurlLine(server) {
  const options = { cwd: "/", encoding: "utf8", stdio: "pipe" };
  return JSON.parse(execFileSync("sh", ["-c", server.curl], options));
}

async function leavesNoProcess({ command }, stop) {
  const family = command.family();
  assert.ok(family.some(({ name }) => name.includes("workerd")));
  stop();
  const pids = family.map(({ pid }) => pid);
  await eventually(
    "every process to end",
    () => !liveProcesses().some((p) => pids.includes(p.pid)),
  );
}

describe("two servers started at once", () => {
  const project = new Project();
  let port, first, second;

  before(async () => {
    const free = await listener();
    await free.close();
    port = free.port;
    [first, second] = await Promise.all([start(project, "one", port), start(project, "t w o")]);
  });
  after(() => project.remove());

  test("listen on loopback, on the port given", () => {
    assert.equal(first.url, `http://127.0.0.1:${port}`);
    assert.notEqual(second.url, first.url);
  });

  test("write one random key to .dev.vars, for its owner's eyes only", () => {
    assert.match(project.read(".dev.vars"), /^ADMIN_KEY=[0-9a-f]{64}\n$/);
    assert.equal(fs.statSync(project.path(".dev.vars")).mode & 0o077, 0);
  });

  test("print a curl line that works from any directory", () => {
    assert.equal(runCurlLine(first).holder, "me");
  });

  test("never print the key", () => {
    assert.ok(!first.command.output.includes(first.key));
  });

  test("name no address but their own, and do not warn about cron", () => {
    const addresses = new Set(first.command.output.match(/http:\/\/[\w.]+:\d+/g));
    assert.deepEqual([...addresses], [first.url]);
    assert.doesNotMatch(first.command.output, /Scheduled Workers|cron-triggers/);
  });

  test("each migrate and use their own directory", async () => {
    assert.equal((await first.call("acquire", { lease: "own", holder: "a" })).http, 200);
    assert.equal((await second.call("acquire", { lease: "own", holder: "b" })).http, 200);
    assert.ok(project.has("one/v3/d1") && project.has("t w o/v3/d1"));
    assert.ok(!project.has(".wrangler/state/v3/d1"));
  });

  test("serve the dashboard", async () => {
    assert.match(await (await fetch(first.url)).text(), /<title>.*Fencepost/);
  });

  test("soon take a lease back from a waiter that has gone", async () => {
    const terms = { lease: "left", ttl_ms: 600_000, wait_ms: 60_000 };
    const { lease, token, secret } = await first.call("acquire", { ...terms, holder: "a" });
    const caller = new AbortController();
    const request = {
      ...terms,
      holder: "gone",
      secret: "the-waiters-own-secret",
      confirm_ms: 1000,
    };
    const waiting = first.call("acquire", request, caller.signal);
    const queued = async () => (await first.call(`lease?lease=${lease}`)).waiters === 1;
    await eventually("the waiter to queue", queued);
    caller.abort();
    await assert.rejects(waiting, { name: "AbortError" });

    // Only a grant that took a second or more to win is provisional.
    await first.call("acquire", { lease, holder: "impatient", wait_ms: 1100 });
    await first.call("release", { lease, token, secret });
    const next = await first.call("acquire", { ...terms, holder: "b" });
    assert.equal(next.http, 200, JSON.stringify(next));
  });

  test("pass a large body whole, and answer one that is too large", async () => {
    const grant = await first.call("acquire", { lease: "large", holder: "a", ttl_ms: 600_000 });
    const { lease, token, secret } = grant;
    const write = (value) => first.call("write", { lease, token, secret, set: { value } });
    const value = "x".repeat(840_000);
    assert.equal((await write(value)).http, 200);
    assert.equal((await first.call("state?lease=large&key=value")).value, value);
    assert.equal((await write(value.repeat(10))).code, "too_large");
  });

  test("run clean-up again and again", async () => {
    const cleanedAt = async () => (await first.call("stats")).service.cleaned_at;
    const last = await cleanedAt();
    assert.ok(last > 0);
    await eventually("the next clean-up", async () => (await cleanedAt()) > last);
  });

  test("leave no process after Ctrl-C", () => leavesNoProcess(first, () => first.command.ctrlC()));

  test("leave no process after SIGTERM to npm alone", () =>
    leavesNoProcess(second, () => process.kill(second.command.pid, "SIGTERM")));
});

test("a second start keeps the data and a key written by hand", async (t) => {
  const project = Project.for(t);
  const variables = '# mine\r\nADMIN_KEY = "a key that I chose $myself"\r\n';
  project.write(".dev.vars", variables);
  const first = await start(project, "data");
  const { token } = runCurlLine(first);
  first.command.ctrlC();
  await first.command.ended;

  const second = await start(project, "data");
  assert.equal((await second.call("lease?lease=hello")).token, token);
  assert.equal(project.read(".dev.vars"), variables);
  assert.doesNotMatch(second.command.output, /Building|Installing|Compiling|Applying/);
});

test("a new migration, and a database that was deleted, are migrated", async (t) => {
  const project = Project.for(t);
  const cycle = async () => {
    const server = await start(project, "data");
    const leases = await server.call("leases");
    server.command.ctrlC();
    await server.command.ended;
    return leases.http;
  };
  await cycle();
  for (const file of fs.globSync("data/**/*.sqlite*", { cwd: project.dir })) {
    fs.rmSync(project.path(file));
  }
  assert.equal(await cycle(), 200);

  project.write("migrations/9999_broken.sql", "SELECT * FROM nowhere;\n");
  await assert.rejects(cycle(), /no such table: nowhere/);
});

test("a port in use ends the start with an error, and other variables are kept", async (t) => {
  const project = Project.for(t);
  project.write(".dev.vars", "ADMIN_KEY=\nGROUP_COMMIT=off");
  const taken = await listener();
  t.after(taken.close);
  const output = await project.npm(["start", "--", `--port=${taken.port}`]).fails();
  assert.match(output, /in use/i);
  assert.match(project.read(".dev.vars"), /^GROUP_COMMIT=off\nADMIN_KEY=[0-9a-f]{64}\n$/);
});

test("a short key ends the start with an error that names the file", async (t) => {
  const project = Project.for(t);
  project.write(".dev.vars", "ADMIN_KEY=short\n");
  assert.match(await project.npm(["start"]).fails(), /\.dev\.vars is shorter than 16/);
});

test("wrangler dev in a new checkout says what to run first", async (t) => {
  const project = Project.for(t);
  fs.rmSync(project.path("build"), { recursive: true });
  const dev = project.spawn("node_modules/.bin/wrangler", ["dev"], {
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_SEND_METRICS: "false",
  });
  assert.match(await dev.fails(), /Run `npm start` first/);
});

test("the demo shows a stale write being refused", async (t) => {
  const output = await Project.for(t).npm(["run", "demo"]).succeeds();
  assert.match(output, /A wakes and writes .* 409 stale_token/);
  assert.match(output, /The plan is still "B's plan", written by B/);
});
