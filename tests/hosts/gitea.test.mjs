// The fence and the holds against a real git server, with pull requests and a protected branch.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { project } from "./project.mjs";

// The namespace is this check's own, so the port is free.
const HOST = "127.0.0.1:3000";
const LOGIN = "team:made-up-password";
const NOBODY = 65534;

async function until(attempt) {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === 240) throw error;
      await sleep(500);
    }
  }
}

async function api(route, body) {
  const headers = { authorization: `Basic ${btoa(LOGIN)}`, "content-type": "application/json" };
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`http://${HOST}/api/v1/${route}`, { headers, ...post });
  assert.ok(response.ok, await response.text());
}

async function startGitea(t) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "gitea-"));
  const [program, config] = [path.join(home, "gitea"), path.join(home, "app.ini")];
  fs.copyFileSync(process.env.GITEA, program);
  const [address, port] = HOST.split(":");
  fs.writeFileSync(
    config,
    `[server]\nHTTP_ADDR = ${address}\nHTTP_PORT = ${port}\nDISABLE_SSH = true
    [database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true
    [cron.update_checker]\nENABLED = false\n`,
  );
  // Gitea is not to be run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) for (const file of [home, config]) fs.chownSync(file, NOBODY, NOBODY);
  const env = { PATH: process.env.PATH, HOME: home, USER: "gitea", GITEA_WORK_DIR: home };
  const options = { cwd: home, env, ...user };
  const [name, password] = LOGIN.split(":");
  const account = ["--username", name, "--password", password, "--email", "team@example.invalid"];
  execFileSync(program, ["-c", config, "migrate"], options);
  execFileSync(program, ["-c", config, "admin", "user", "create", ...account], options);
  const server = spawn(program, ["-c", config, "web"], { ...options, stdio: "ignore" });
  t.after(async () => {
    if (server.kill("SIGKILL")) await once(server, "exit");
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  await until(() => api("version"));
}

test("Gitea", async (t) => {
  await startGitea(t);
  const p = await project(t);
  const repo = `repos/team/${p.name}`;
  await api("user/repos", { name: p.name });
  await p.sh(
    "one",
    `git remote set-url origin http://${LOGIN}@${HOST}/team/$NAME.git; git push -q`,
  );
  let pulls = 0;
  async function merge(head, style) {
    await until(() => api(`${repo}/pulls`, { head, base: "main", title: head }));
    pulls++;
    await until(() => api(`${repo}/pulls/${pulls}/merge`, { Do: style }));
  }

  await t.test("a hold lasts until its pull request is squashed", async () => {
    await p.agent("codex", "two", async function* (tools) {
      yield tools.edit("src/held.txt", "start", "proposed");
      yield tools.shell("git commit -qam Propose && git push -q origin two");
    });
    await p.agent("codex", "one", async function* (tools) {
      assert.match(yield tools.edit("src/held.txt", "start", "mine"), /is held by codex-/);
      await merge("two", "squash");
      assert.match(yield tools.edit("src/held.txt", "start", "mine"), /is behind main/);
    });
    assert.deepEqual(await p.holds(), []);
  });

  await t.test("a forced push spares a pull request that was merged meanwhile", async () => {
    const branch = "git fetch -q; git checkout -qb late origin/main; echo late > late.txt";
    await p.sh("two", `${branch}; git add .; git commit -qm Late; git push -q origin late`);
    const job = `touch ~/held; until [ -e ~/merged ]; do sleep 0.1; done
      git fetch -q; fencepost git push --force`;
    const forced = p.sh("one", `fencepost git run main -- sh -c '${job}'`, 65);
    await until(() => p.read("home/held"));
    await merge("late", "merge");
    await p.sh(".", "touch ~/merged");
    assert.match(await forced, /has commits that this push would lose/);
    assert.equal(await p.sh("one", "git fetch -q; git show origin/main:late.txt"), "late\n");
  });

  await t.test("a deleted branch's fence makes way", async () => {
    await p.sh(
      "one",
      "fencepost git land feat; git push -q origin :feat; fencepost git land feat/x",
    );
  });

  await t.test("a protected branch is not said to be safe to push again", async () => {
    await p.sh("one", "git commit -q --allow-empty -m Open; fencepost git land");
    await api(`${repo}/branch_protections`, { rule_name: "main" });
    const said = await p.sh("one", "git commit -q --allow-empty -m Shut; fencepost git land", 65);
    assert.match(said, /open a pull request/);
    assert.doesNotMatch(said, /safe to push again/);
  });
});
