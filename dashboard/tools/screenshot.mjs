// Plays a paused writer against a real server and photographs the dashboard as docs/guides/dashboard.png.

import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { root } from "../../scripts/lib/paths.mjs";
import { startServer } from "../../tests/server/server.mjs";
import { client, launchChromium, signIn } from "./browser.mjs";

const server = await startServer({ assets: true });
const browser = await launchChromium();
const call = client(server);

/** @type {(lease: string, holder: string, terms?: object) => Promise<object>} */
const acquire = (lease, holder, terms) => call("/v1/acquire", { lease, holder, ...terms });

/** @type {(lease: string, holder: string) => void} */
const queueFor = (lease, holder) =>
  void acquire(lease, holder, { wait_ms: 60_000 }).catch(() => {});

async function backgroundWork() {
  await acquire("config/leader", "node-a", { ttl_ms: 45_000 });
  queueFor("config/leader", "node-b");
  for (let part = 0; part < 6; part++) {
    const ttl_ms = part === 4 ? 1000 : 30_000 + 17_000 * (part % 3);
    const grant = await acquire(`index/part-0${part}`, `worker-${(part % 4) + 1}`, { ttl_ms });
    if (part < 3) await call("/v1/release", { ...grant, complete: true });
  }
  await acquire("repo/docs/", "writer-agent", { ttl_ms: 900_000 });
  await acquire("repo/src/parser.rs", "coder-1", { ttl_ms: 300_000 });
  queueFor("repo/src/parser.rs", "coder-2");
  await call("/v1/release", await acquire("repo/src/router.rs", "coder-2"));
  await acquire("repo/tests/", "coder-3", { ttl_ms: 120_000 });
  await acquire("reports/weekly", "analyst", { mode: "shared" });
}

async function pausedWriter() {
  /** @type {(grant: object, seq: number, done: number, status?: number) => Promise<void>} */
  const write = async (grant, seq, done, status) => {
    await sleep(1300);
    const set = { plan: { goal: "ship 2.0", steps_done: done, steps: 8 } };
    await call("/v1/write", { ...grant, seq, set }, status);
  };
  const first = await acquire("board", "planner-1", { ttl_ms: 4500 });
  await write(first, 1, 1);
  await write(first, 2, 2);
  const second = await acquire("board", "planner-2", { ttl_ms: 60_000, wait_ms: 30_000 });
  queueFor("board", "planner-3");
  await write(second, 1, 3);
  await write(first, 3, 3, 409);
  await write(second, 2, 4);
  await sleep(1000);
}

try {
  await backgroundWork();
  await pausedWriter();
  const page = await browser.newPage({
    viewport: { width: 1400, height: 860 },
    deviceScaleFactor: 1.5,
    colorScheme: "light",
  });
  await page.goto(`${server.url}/#lease=board`);
  await signIn(page, server.key);
  for (const part of [".track .fenced", "#state pre", "#leases tbody", "#unlisted td", ".tiles"]) {
    await page.locator(part).first().waitFor();
  }
  await page.screenshot({ path: path.join(root, "docs/guides/dashboard.png") });
} finally {
  await browser.close();
  await server.stop();
}
