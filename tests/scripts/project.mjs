// A throwaway copy of the project, so that tests leave the checkout's keys and storage alone.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const COPIED = [
  ...["build/index.js", "build/index_bg.wasm", "build/.inputs"],
  ...["dashboard/public", "migrations", "protocol", "scripts", "server", "src", "wrangler.toml"],
  ...["Cargo.lock", "Cargo.toml", "LICENSE", "package-lock.json", "package.json"],
  "xtask/src/sql",
];

export class Directory {
  // The space and the quote are there to catch a path that reaches a shell unquoted.
  dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "fencepost's copy ")));
  #commands = [];

  /** One that is removed when the test ends. */
  static for(test, options) {
    const directory = new this(options);
    test.after(() => directory.remove());
    return directory;
  }

  path(file) {
    return path.join(this.dir, file);
  }

  has(file) {
    return fs.existsSync(this.path(file));
  }

  read(file) {
    return this.has(file) ? fs.readFileSync(this.path(file), "utf8") : "";
  }

  write(file, text, mode) {
    fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
    fs.writeFileSync(this.path(file), text, { mode });
  }

  /** Writes a stand-in for a program. Its script has `fs` and `args`. */
  fake(file, script) {
    const head = `#!${process.execPath}
      const fs = process.getBuiltinModule("fs"), args = process.argv.slice(2);`;
    this.write(file, `${head}\n${script}\n`, 0o755);
  }

  npm(args, env) {
    return this.spawn("npm", ["--silent", ...args], env);
  }

  spawn(program, args, env) {
    const command = new Command(program, args, this.dir, env);
    this.#commands.push(command);
    return command;
  }

  async remove() {
    await Promise.all(this.#commands.map((command) => command.kill()));
    fs.rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export class Project extends Directory {
  /** With `packages: false`, node_modules/.bin is empty, and so is the place for stand-ins. */
  constructor({ packages = true } = {}) {
    super();
    for (const entry of COPIED.filter((entry) => fs.existsSync(path.join(root, entry)))) {
      fs.cpSync(path.join(root, entry), this.path(entry), { recursive: true });
    }
    fs.mkdirSync(this.path("node_modules"));
    for (const name of fs.readdirSync(path.join(root, "node_modules"))) {
      if (name === ".bin" && !packages) continue;
      fs.symlinkSync(path.join(root, "node_modules", name), this.path(`node_modules/${name}`));
    }
  }
}

/** A command in a process group of its own, as a terminal would run it. */
class Command {
  output = "";
  stdout = "";
  status;

  constructor(program, args, cwd, env) {
    const options = { cwd, env: { ...process.env, ...env }, detached: true };
    const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    this.pid = child.pid;
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        this.output += text;
      });
    }
    child.stdout.on("data", (text) => {
      this.stdout += text;
    });
    this.ended = once(child, "close").then(([code, signal]) => {
      this.status = code ?? signal;
      return this;
    });
  }

  async succeeds() {
    await this.ended;
    if (this.status !== 0) throw new Error(`ended with ${this.status}:\n${this.output}`);
    return this.output;
  }

  async fails() {
    await this.ended;
    if (this.status === 0) throw new Error(`should have failed:\n${this.output}`);
    return this.output;
  }

  async prints(pattern) {
    await eventually(`output like ${pattern}`, () => {
      if (pattern.test(this.output)) return true;
      if (this.status !== undefined) throw new Error(`ended with ${this.status}:\n${this.output}`);
    });
    return this.output.match(pattern);
  }

  ctrlC() {
    process.kill(-this.pid, "SIGINT");
  }

  /** This command's process and all its descendants. */
  family() {
    const all = liveProcesses();
    const family = all.filter(({ pid }) => pid === this.pid);
    for (const parent of family) family.push(...all.filter(({ ppid }) => ppid === parent.pid));
    return family;
  }

  async kill() {
    if (this.status === undefined) process.kill(-this.pid, "SIGKILL");
    await this.ended;
  }
}

export function liveProcesses() {
  const table = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,comm="], { encoding: "utf8" });
  return table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, ppid, , ...name]) => ({ pid: +pid, ppid: +ppid, name: name.join(" ") }));
}

export async function eventually(what, condition) {
  const deadline = Date.now() + 180_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(100);
  }
}

/** Calls a route, and gives its answer with the status as `http`. */
export function caller({ url, key }) {
  return async (route, body, signal) => {
    const answer = await fetch(`${url}/v1/${route}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify(body),
      signal,
    });
    return { http: answer.status, ...(await answer.json()) };
  };
}
