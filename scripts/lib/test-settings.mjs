// Settings that make the tests' servers cheap. The benchmark runs without them.

import fs from "node:fs";
import os from "node:os";
import { tempDir } from "./paths.mjs";

const MEMORY = "/dev/shm";
/** The largest tests' databases fit in this. A container's default of 64 MB would not do. */
const ROOM_BYTES = 4 * 2 ** 30;

export async function applyTestSettings() {
  // Tests on workerd spend much of their time waiting, so a small machine can run more at once.
  process.env.RUST_TEST_THREADS ??= `${Math.max(4, os.availableParallelism())}`;
  // A fresh clone is compiled once, so records for the next compilation would be wasted.
  if (process.env.CI) process.env.CARGO_INCREMENTAL ??= "0";
  // The tests load Miniflare and wrangler many times.
  process.env.NODE_COMPILE_CACHE ??= await tempDir("compiled");
  // Most servers stop within seconds, before V8 has earned back what it spends on optimising.
  process.env.MINIFLARE_WORKERD_V8_FLAGS ??=
    "--wasm-tiering-budget=500000000 --max-opt=2 --single-threaded-gc";
  // Each commit waits for the disk. Files in memory outlast a killed server just as well.
  if (freeBytes(MEMORY) > ROOM_BYTES) {
    process.env.FENCEPOST_TEST_STORAGE ??= await tempDir("storage", MEMORY);
  }
}

/** @param {string} dir */
function freeBytes(dir) {
  if (!fs.existsSync(dir)) return 0;
  const { bavail, bsize } = fs.statfsSync(dir);
  return bavail * bsize;
}
