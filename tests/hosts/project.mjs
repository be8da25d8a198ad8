// A remote, a clone of it with the worktrees `one` and `two`, and agents that work in them.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { startServer } from "../server/serve.mjs";
import { HOSTS } from "./hosts.mjs";
import { startModel } from "./model.mjs";

const server = await startServer();
after(() => server.stop());

/** Passes every command on, and keeps what the hosts send their hooks. */
const RECORDER = `#!/bin/sh
case "$1 $2 $3" in
"repo hook claude" | "repo hook codex" | "repo hook gemini") ;;
*) exec "${process.env.FENCEPOST}" "$@" ;;
esac
event=$(cat)
printf '%s\\n' "$event" >>"$HOME/events"
printf '%s' "$event" | "${process.env.FENCEPOST}" "$@"
`;

const SET_UP = `
  git config --global user.name Test
  git config --global user.email test@example.invalid
  git config --global init.defaultBranch main
  git init -q --bare $NAME.git && git init -q one && cd one
  git remote add origin "$PWD/../$NAME.git"
  mkdir src && echo start > src/held.txt && echo start > src/free.txt
  git add . && git commit -qm Start && git push -qu origin main
  git worktree add -q ../two`;

export async function project(t, { install = true } = {}) {
  const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "hosts-")));
  t.after(() => fs.rmSync(top, { recursive: true, force: true, maxRetries: 5 }));
  const at = (file) => path.join(top, file);
  for (const directory of ["home/.gemini", "tmp", "bin"]) {
    fs.mkdirSync(at(directory), { recursive: true });
  }
  fs.writeFileSync(at("bin/fencepost"), RECORDER, { mode: 0o755 });
  const name = path.basename(top).toLowerCase();
  const base = {
    PATH: `${at("bin")}:${process.env.PATH}`,
    HOME: at("home"),
    TMPDIR: at("tmp"),
    NAME: name,
    FENCEPOST_URL: server.url,
    FENCEPOST_KEY: server.key,
  };

  async function run([program, ...args], cwd, env) {
    const stdio = ["ignore", "pipe", "pipe"];
    const child = spawn(program, args, { cwd, env, stdio, timeout: 300_000 });
    let said = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (it) => (said += it));
    const [status] = await once(child, "close");
    return { status, said };
  }

  /** What a person's script prints. It must exit with `expected`. */
  async function sh(directory, script, expected = 0) {
    const { status, said } = await run(["sh", "-ec", script], at(directory), base);
    assert.equal(status, expected, said);
    return said;
  }

  /** One session of a real host, whose model plays `script` to its end. */
  async function agent(host, directory, script, options = {}) {
    const model = await startModel(host, (briefing) => script(HOSTS[host], briefing));
    const [cwd, env] = [at(directory), { ...base }];
    const command = await HOSTS[host].launch({ url: model.url, cwd, env, ...options });
    const { status, said } = await run(command, cwd, env).finally(model.close);
    if (model.error) throw model.error;
    assert.ok(status === 0 && model.finished, said);
  }

  await sh(".", SET_UP);
  if (install) await sh("one", "fencepost repo install");
  const read = (file) => fs.readFileSync(at(file), "utf8");
  const holds = async (directory = "one") =>
    JSON.parse(await sh(directory, "fencepost repo status --json")).holders;
  return { top, name, at, sh, agent, read, holds };
}
