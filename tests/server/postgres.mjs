// A PostgreSQL server of the test's own: on loopback, with a password, and never as root.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { program } from "../../scripts/lib/programs.mjs";

function unprivileged() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (/** @type {string} */ flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

async function freePort() {
  const listener = net.createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = /** @type {net.AddressInfo} */ (listener.address());
  await once(listener.close(), "close");
  return port;
}

/** Installs PostgreSQL if need be, and starts a server that runs until `stop` is called. */
export async function startPostgres() {
  const initdb = await program({
    names: ["initdb"],
    env: "INITDB",
    dirs: ["/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin"],
    apt: ["postgresql"],
    conda: ["postgresql"],
  });
  const user = unprivileged();
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "fencepost-postgres-"));
  const [data, passwordFile] = [path.join(dir, "data"), path.join(dir, "password")];
  const bin = path.dirname(fs.realpathSync(initdb));
  const options = { ...user, cwd: dir, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  /** @type {(program: string, ...args: string[]) => unknown} */
  const run = (program, ...args) =>
    execFileSync(path.join(bin, program), ["-D", data, ...args], options);
  const stop = () => {
    process.off("exit", stop);
    if (fs.existsSync(path.join(data, "postmaster.pid"))) run("pg_ctl", "stop", "-m", "fast");
    fs.rmSync(dir, { recursive: true });
  };
  process.on("exit", stop);

  const password = randomBytes(16).toString("hex");
  fs.writeFileSync(passwordFile, password);
  if (user) for (const file of [dir, passwordFile]) fs.chownSync(file, user.uid, user.gid);
  const access = ["-U", "example", "-A", "scram-sha-256", "--pwfile", passwordFile];
  run("initdb", ...access, "-E", "UTF8", "--no-sync");
  const port = await freePort();
  const listen = `-h 127.0.0.1 -p ${port} -c unix_socket_directories=`;
  run("pg_ctl", "start", "-t", "300", "-l", path.join(dir, "log"), "-o", listen);
  return { url: `postgresql://example:${password}@127.0.0.1:${port}/postgres`, stop };
}
