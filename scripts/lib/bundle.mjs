// Builds the Worker into build/.

import fs from "node:fs";
import path from "node:path";
import { condaForge } from "./cache.mjs";
import { withLock } from "./lock.mjs";
import { digest, readText, root } from "./paths.mjs";
import { ask, Failure, run, step } from "./process.mjs";
import { cargoInstall, ensureRust, lockedVersion } from "./rust.mjs";

/** Everything the bundle is made from. */
const INPUTS = [
  "src",
  "protocol",
  "Cargo.toml",
  "Cargo.lock",
  "package-lock.json",
  "scripts/lib/bundle.mjs",
];
const OUT = path.join(root, "build");
const STAMP = path.join(OUT, ".inputs");

const RELEASE = { args: ["--release"], env: {} };
/** For an edit loop: incremental, lightly optimised, no LTO and no wasm-opt. */
const QUICK = {
  args: ["--profile", "quick", "--no-opt"],
  env: {
    CARGO_PROFILE_QUICK_INHERITS: "release",
    CARGO_PROFILE_QUICK_OPT_LEVEL: "1",
    CARGO_PROFILE_QUICK_LTO: "off",
    CARGO_PROFILE_QUICK_CODEGEN_UNITS: "64",
    CARGO_PROFILE_QUICK_INCREMENTAL: "true",
  },
};

/** The release bundle, unless FENCEPOST_NO_BUILD asks for build/ as it is. */
export async function ensureBundle() {
  if (!process.env.FENCEPOST_NO_BUILD) await buildBundle();
  else if (!fs.existsSync(path.join(OUT, "index.js"))) {
    throw new Failure(
      "FENCEPOST_NO_BUILD is set, and build/ is empty. Run `npm run build:worker`.",
    );
  }
}

/** Builds the Worker unless build/ was made from the same inputs. */
export async function buildBundle({ quick = false } = {}) {
  const variant = quick ? "quick" : "release";
  const inputs = () => digest([variant], INPUTS);
  const current = () =>
    readText(STAMP) === inputs() &&
    ["index.js", "index_bg.wasm"].every((file) => fs.existsSync(path.join(OUT, file)));
  if (current()) return;

  await ensureRust();
  const { workerBuild, helpers } = await buildTools();
  await withLock(`build-${digest([root])}`, async () => {
    if (current()) return;
    step(`Building the Worker (${variant})`);
    const stamp = inputs();
    const staging = path.join(OUT, ".staging");
    fs.rmSync(staging, { recursive: true, force: true });
    const { args, env } = quick ? QUICK : RELEASE;
    await run(workerBuild, ["--out-dir", staging, ...args], { env: { ...env, ...helpers } });
    // Only a finished bundle is moved in, by renames, so a failed build leaves the last one whole.
    fs.rmSync(STAMP, { force: true });
    for (const file of ["index_bg.wasm", "index.js"]) {
      fs.renameSync(path.join(staging, file), path.join(OUT, file));
    }
    fs.writeFileSync(STAMP, stamp);
    fs.rmSync(staging, { recursive: true });
  });
}

/** worker-build, and the helpers that it would otherwise download from GitHub. */
async function buildTools() {
  const npmBin = path.join(root, "node_modules", ".bin");
  const worker = lockedVersion("worker");
  const bindgen = lockedVersion("wasm-bindgen");
  return {
    workerBuild: await cargoInstall("worker-build", worker, "worker-build", findOpenSsl),
    helpers: {
      WASM_BINDGEN_BIN: await cargoInstall("wasm-bindgen-cli", bindgen, "wasm-bindgen"),
      WASM_OPT_BIN: path.join(npmBin, "wasm-opt"),
      ESBUILD_BIN: path.join(npmBin, "esbuild"),
    },
  };
}

/**
 * On Linux, worker-build links OpenSSL.
 * @returns {Promise<Record<string, string>>}
 */
async function findOpenSsl() {
  if (process.platform !== "linux" || process.env.OPENSSL_DIR) return {};
  if (ask("pkg-config", ["--modversion", "openssl"])) return {};
  const bin = await condaForge(["openssl=3"]);
  if (!bin) {
    throw new Failure(
      "worker-build needs OpenSSL's headers. Install them (`apt install libssl-dev pkg-config` " +
        "or `dnf install openssl-devel`), or micromamba, which fetches them.",
    );
  }
  const prefix = path.dirname(bin);
  return { OPENSSL_DIR: prefix, CARGO_ENCODED_RUSTFLAGS: `-Clink-arg=-Wl,-rpath,${prefix}/lib` };
}
