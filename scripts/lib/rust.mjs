// A Rust that can build for Wasm, and programs built with it.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { stripVTControlCharacters } from "node:util";
import { cached, condaForge } from "./cache.mjs";
import { readText, tempDir } from "./paths.mjs";
import { ask, atLeast, capture, Failure, putFirstOnPath, run, step, which } from "./process.mjs";

export const WASM = "wasm32-unknown-unknown";
/** The version to install where the one on PATH will not do. */
const PINNED = "1.96.0";
const MINIMUM = readText("Cargo.toml").match(/^rust-version = "(.+)"/m)?.[1] ?? PINNED;
const CARGO_HOME = process.env.CARGO_HOME || path.join(os.homedir(), ".cargo");

const newEnough = () => atLeast(ask("rustc", ["--version"]), MINIMUM);

function suffices() {
  if (!newEnough() || !which("cargo")) return false;
  return fs.existsSync(ask("rustc", ["--target", WASM, "--print", "target-libdir"]) ?? "");
}

/** Leaves a sufficient Rust on PATH: the one there, else conda-forge's, else rustup's. */
export async function ensureRust() {
  // Unless its own bin directory is on PATH, cargo looks there first for `cargo clippy`, and
  // would find rustup's whichever cargo this is.
  process.env.PATH += path.delimiter + path.join(CARGO_HOME, "bin");
  if (suffices()) return;

  const bin = await condaForge([`rust=${PINNED}`, `rust-std-${WASM}=${PINNED}`]);
  if (bin) putFirstOnPath(bin);
  else if (which("rustup")) await askRustup().catch((error) => step(error.message));
  if (!suffices()) {
    throw new Failure(
      `The Worker needs Rust ${MINIMUM} or later with the ${WASM} target. Install rustup ` +
        `(https://rustup.rs) and run \`rustup target add ${WASM}\`, or install micromamba, ` +
        "which fetches both.",
    );
  }
}

async function askRustup() {
  if (!newEnough()) {
    process.env.RUSTUP_TOOLCHAIN = PINNED;
    if (suffices()) return;
    step(`Installing Rust ${PINNED} with rustup`);
    await run("rustup", ["toolchain", "install", PINNED, "--profile=minimal", "--no-self-update"], {
      stdout: 2,
    });
  }
  step(`Adding the ${WASM} target with rustup`);
  await run("rustup", ["target", "add", WASM]);
}

/** Adds rustfmt and clippy, which a minimal rustup toolchain lacks. */
export async function ensureRustLinters() {
  if (ask("cargo", ["fmt", "--version"]) && ask("cargo", ["clippy", "--version"])) return;
  if (!which("rustup")) throw new Failure("Install rustfmt and clippy for the Rust on PATH.");
  await run("rustup", ["component", "add", "rustfmt", "clippy"]);
}

/**
 * The version of a crate in Cargo.lock.
 * @param {string} crate
 */
export function lockedVersion(crate) {
  const entry = new RegExp(`^name = "${crate}"\\r?\\nversion = "(.+)"`, "m");
  const version = readText("Cargo.lock").match(entry)?.[1];
  if (!version) throw new Failure(`Cargo.lock does not list ${crate}. Run \`cargo fetch\`.`);
  return version;
}

/** The lines in which cargo and worker-build say that all is going well. */
const ROUTINE =
  /^\s*(Updating|Locking|Adding|Download\w+|Compiling|Finished|Install\w+|\[INFO\]:|index\.js|⚡|warning: be sure to add|$)/;
const PROGRESS_MS = 15_000;

/**
 * Runs a compilation. It shows warnings and errors, and a count now and then for all the rest.
 * @param {string} command
 * @param {string[]} args
 * @param {import("./process.mjs").RunOptions} options
 */
export async function compile(command, args, options) {
  const started = performance.now();
  let crates = 0;
  let doing = "fetching crates";
  /** @param {unknown} text */
  function* summarise(text) {
    const line = stripVTControlCharacters(String(text));
    const crate = line.match(/^\s*Compiling (\S+)/)?.[1];
    if (crate) doing = `compiling crate ${++crates}, ${crate}`;
    if (!ROUTINE.test(line)) yield text;
  }
  const report = () => {
    console.error(`    ${((performance.now() - started) / 1000).toFixed(0)} s: ${doing}`);
  };
  const timer = setInterval(report, PROGRESS_MS);
  try {
    await run(command, args, { ...options, stdout: 2, stderr: [summarise, "inherit"] });
  } finally {
    clearInterval(timer);
  }
}

/** @type {string | undefined} Shared by one run's installs, which have many crates in common. */
let installTarget;

/**
 * The path of a program from crates.io, compiled once into the cache.
 * @param {string} crate
 * @param {string} version
 * @param {string} bin
 * @param {(source: string) => void} [edit] changes a copy of the crate before it is compiled
 */
export async function cargoInstall(crate, version, bin, edit) {
  const dir = await cached(`${crate}-${version}`, async (dir) => {
    if (!which("cc")) {
      throw new Failure(
        "Rust needs a C compiler to link with. Install one: `apt install build-essential`, " +
          "`dnf install gcc` or `xcode-select --install`.",
      );
    }
    step(`Compiling ${crate} ${version} into ${dir} (once)`);
    const source = edit
      ? ["--path", await editedCopy(crate, version, edit)]
      : [crate, "--version", version];
    installTarget ??= await tempDir("cargo");
    const env = {
      CARGO_INCREMENTAL: "0",
      CARGO_PROFILE_DEV_DEBUG: "false",
      CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS: "fallback",
    };
    // Unoptimised, a tool compiles in a fraction of the time.
    const how = ["--bin", bin, "--debug", "--root", dir, "--target-dir", installTarget];
    await compile("cargo", ["install", ...source, ...how], { env });
  });
  return path.join(dir, "bin", bin);
}

/**
 * @param {string} crate
 * @param {string} version
 * @param {(source: string) => void} edit
 */
async function editedCopy(crate, version, edit) {
  const copy = await tempDir(crate);
  // To describe a crate, cargo downloads and unpacks it.
  await capture("cargo", ["info", "--quiet", `${crate}@${version}`], { cwd: copy });
  const [source] = fs.globSync(`registry/src/*/${crate}-${version}`, { cwd: CARGO_HOME });
  if (!source) throw new Failure(`cargo did not unpack ${crate} ${version} in ${CARGO_HOME}.`);
  fs.cpSync(path.join(CARGO_HOME, source), copy, { recursive: true });
  edit(copy);
  return copy;
}

/**
 * The path of one of the workspace's programs or examples. It builds what `cargo test` does, because
 * cargo would compile a smaller choice of targets again with other features.
 * @param {string} crate
 * @param {string} name
 * @returns {Promise<string>}
 */
export async function cargoBin(crate, name) {
  const format = "--message-format=json-render-diagnostics";
  const output = await capture("cargo", ["build", "--workspace", "--all-targets", format]);
  const lines = output.trim().split("\n");
  const found = lines
    .map((line) => JSON.parse(line))
    .find((it) => it.executable && it.target.name === name && !it.profile.test);
  if (!found) throw new Failure(`The crate ${crate} has no program ${name}.`);
  return found.executable;
}
