// Builds the Worker into build/.

import fs from "node:fs";
import path from "node:path";
import { buildTools } from "./build-tools.mjs";
import { withLock } from "./lock.mjs";
import { digest, readText, root } from "./paths.mjs";
import { Failure, run, step } from "./process.mjs";
import { compile, ensureRust } from "./rust.mjs";

/** Everything the bundle is made from. */
const INPUTS = [
  "src",
  "protocol",
  "xtask/src/sql",
  "Cargo.toml",
  "Cargo.lock",
  "scripts/lib/bundle.mjs",
];
const { binaryen, esbuild } = JSON.parse(readText("package.json")).devDependencies;
const OUT = path.join(root, "build");
const STAMP = path.join(OUT, ".inputs");

const RELEASE = { args: ["--release", "--no-opt"], env: {} };
/** worker-build would run wasm-opt itself, but keep the names of functions, a tenth of the bundle. */
const OPTIMISE = ["-Os", "--strip-debug", "--enable-exception-handling"];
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
  const inputs = () => digest([variant, binaryen, esbuild], INPUTS);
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
    await compile(workerBuild, ["--out-dir", staging, ...args], { env: { ...env, ...helpers } });
    const wasm = path.join(staging, "index_bg.wasm");
    if (!quick) {
      step("Optimising the Wasm");
      await run(helpers.WASM_OPT_BIN, [wasm, ...OPTIMISE, "--output", wasm]);
    }
    // Only a finished bundle is moved in, by renames, so a failed build leaves the last one whole.
    fs.rmSync(STAMP, { force: true });
    for (const file of ["index_bg.wasm", "index.js"]) {
      fs.renameSync(path.join(staging, file), path.join(OUT, file));
    }
    fs.writeFileSync(STAMP, stamp);
    fs.rmSync(staging, { recursive: true });
  });
}
