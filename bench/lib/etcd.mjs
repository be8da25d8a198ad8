// One etcd node on loopback, with its default durability, and its lock over the HTTP gateway.

import { spawn } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { tools } from "../../scripts/lib/tools.mjs";
import { Connection } from "./connection.mjs";

/** @param {string} text */
export const base64 = (text) => Buffer.from(text).toString("base64");

async function freeUrls() {
  const servers = [0, 1].map(() => net.createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => /** @type {net.AddressInfo} */ (server.address()).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports.map((port) => `http://127.0.0.1:${port}`);
}

export async function startEtcd() {
  const wanted = { names: ["etcd"], env: "ETCD", apt: ["etcd-server"], conda: ["etcd"] };
  const program = await tools.program(wanted);
  const [url, peerUrl] = await freeUrls();
  const flags = {
    "data-dir": await tools.tempDir("etcd"),
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peerUrl,
    "initial-advertise-peer-urls": peerUrl,
    "initial-cluster": `default=${peerUrl}`,
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  // With no environment, no ETCD_* variable can add a listener or join a cluster.
  const child = spawn(program, args, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });

  const connection = new Connection({ url });
  const isUp = () => connection.call("/v3/kv/range", { key: base64("up") }).catch(() => false);
  for (let tries = 0; !(await isUp()); tries++) {
    if (child.exitCode !== null || tries > 300) throw new Error(`etcd did not start:\n${log}`);
    await sleep(100);
  }
  /** @type {string} */
  const version = (await connection.call("/version")).etcdserver;
  return { url, version, stop: async () => void kill() };
}

/**
 * A client's lease, under which it takes locks.
 * @param {Connection} connection
 */
export async function etcdSession(connection) {
  const { ID } = await connection.call("/v3/lease/grant", { TTL: 3600 });
  return {
    /** @type {(name: string) => Promise<{key: string}>} */
    lock: (name) => connection.call("/v3/lock/lock", { name: base64(name), lease: ID }),
    /** @param {{key: string}} lock */
    unlock: ({ key }) => connection.call("/v3/lock/unlock", { key }),
  };
}
