// A Rust that can build for Wasm, and programs built with it.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { cached, condaForge } from "./cache.mjs";
import { readText, tempDir } from "./paths.mjs";
import { ask, atLeast, capture, Failure, putFirstOnPath, run, step, which } from "./process.mjs";

export const WASM = "wasm32-unknown-unknown";
/** The version to install where the one on PATH will not do. */
const PINNED = "1.96.0";
const MINIMUM = readText("Cargo.toml").match(/^rust-version = "(.+)"/m)?.[1] ?? PINNED;

const newEnough = () => atLeast(ask("rustc", ["--version"]), MINIMUM);

function suffices() {
  if (!newEnough() || !which("cargo")) return false;
  return fs.existsSync(ask("rustc", ["--target", WASM, "--print", "target-libdir"]) ?? "");
}

/** Leaves a sufficient Rust on PATH: the one there, else conda-forge's, else rustup's. */
export async function ensureRust() {
  // Unless its own bin directory is on PATH, cargo looks there first for `cargo clippy`, and
  // would find rustup's whichever cargo this is.
  const cargoHome = process.env.CARGO_HOME || path.join(os.homedir(), ".cargo");
  process.env.PATH += path.delimiter + path.join(cargoHome, "bin");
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
    await run("rustup", ["toolchain", "install", PINNED, "--profile=minimal", "--no-self-update"]);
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

/** @type {string | undefined} Shared by one run's installs, which have many crates in common. */
let installTarget;

/**
 * The path of a program from crates.io, compiled once into the cache.
 * @param {string} crate
 * @param {string} version
 * @param {string} bin
 * @param {() => Promise<Record<string, string>>} [prepare] gives more environment to compile in
 */
export async function cargoInstall(crate, version, bin, prepare) {
  const dir = await cached(`${crate}-${version}`, async (dir) => {
    if (!which("cc")) {
      throw new Failure(
        "Rust needs a C compiler to link with. Install one: `apt install build-essential`, " +
          "`dnf install gcc` or `xcode-select --install`.",
      );
    }
    const env = {
      ...(await prepare?.()),
      CARGO_PROFILE_DEV_DEBUG: "false",
      CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS: "fallback",
    };
    step(`Compiling ${crate} ${version} into ${dir} (once; it takes a few minutes)`);
    installTarget ??= await tempDir("cargo");
    // Unoptimised, a tool compiles in a fraction of the time.
    const what = [crate, "--version", version, "--bin", bin, "--debug"];
    await run("cargo", ["install", ...what, "--root", dir, "--target-dir", installTarget], { env });
  });
  return path.join(dir, "bin", bin);
}

/**
 * Builds one of the workspace's programs and returns its path.
 * @param {string} crate
 * @param {string} bin
 * @returns {Promise<string>}
 */
export async function cargoBin(crate, bin) {
  const format = "--message-format=json-render-diagnostics";
  const output = await capture("cargo", ["build", "-p", crate, "--bin", bin, format]);
  const lines = output.trim().split("\n");
  return lines.map((line) => JSON.parse(line)).findLast((line) => line.executable).executable;
}

/**
 * The workspace's crates.
 * @returns {Promise<{name: string, dependencies: {name: string}[]}[]>}
 */
export async function workspaceCrates() {
  return JSON.parse(await capture("cargo", ["metadata", "--no-deps", "--format-version=1"]))
    .packages;
}
