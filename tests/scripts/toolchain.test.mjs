// Which Node and Rust are chosen, on a PATH that holds nothing but stand-ins.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "./project.mjs";

const LOG = `fs.appendFileSync("calls", process.argv[1].split("/").pop() + " " + args.join(" ") + "\\n");`;

/** A rustc whose Wasm library is the file or directory `library`. */
const rustc = (version, library) =>
  `console.log(args[0] === "--version" ? "rustc " + (process.env.RUSTUP_TOOLCHAIN || "${version}") : "${library}");`;

function machine(t, { rust = "1.95.0", wasm = false, node, installers = [] }) {
  const project = Project.for(t, { packages: false });
  if (wasm) project.write("wasm", "");
  project.fake("bin/rustc", rustc(rust, "wasm"));
  project.fake("bin/cargo", `console.log("cargo from PATH");`);
  project.fake("conda/rustc", rustc("1.96.0", "conda"));
  project.fake("conda/cargo", `console.log("cargo from conda-forge");`);
  project.fake("conda/node", `console.log("node from conda-forge", ...args);`);
  const scripts = {
    micromamba: `${LOG}
      fs.cpSync("conda", args[args.indexOf("-p") + 1] + "/bin", { recursive: true });
      if (fs.existsSync("offline") && fs.readFileSync("offline").length) process.exit(1);`,
    rustup: `${LOG} if (args[0] === "target") fs.writeFileSync("wasm", "");`,
  };
  for (const name of installers) project.fake(`bin/${name}`, scripts[name]);

  const env = {
    PATH: project.path("bin"),
    CARGO_HOME: project.path("cargo"),
    FENCEPOST_CACHE: project.path("cache"),
    MAMBA_EXE: undefined,
    RUSTUP_TOOLCHAIN: undefined,
  };
  const pretend = `Object.defineProperty(process, "version", { value: "${node ?? process.version}" })`;
  const args = ["--import", `data:text/javascript,${pretend}`, "scripts/run.mjs", "exec", "cargo"];
  return { project, cargo: () => project.spawn(process.execPath, args, env) };
}

test("a sufficient Node and Rust on PATH are used, and nothing is installed", async (t) => {
  const { project, cargo } = machine(t, { wasm: true, installers: ["micromamba", "rustup"] });
  assert.equal(await cargo().succeeds(), "cargo from PATH\n");
  assert.equal(project.read("calls"), "");
});

test("a Rust without Wasm gives way to conda-forge's, which is installed once", async (t) => {
  const { project, cargo } = machine(t, { installers: ["micromamba", "rustup"] });
  assert.match(await cargo().succeeds(), /cargo from conda-forge/);
  assert.equal(await cargo().succeeds(), "cargo from conda-forge\n");
  assert.match(project.read("calls"), /^micromamba create .* rust-std-wasm32\S+\n$/);
});

test("without micromamba, rustup adds the Wasm target", async (t) => {
  const { project, cargo } = machine(t, { installers: ["rustup"] });
  assert.match(await cargo().succeeds(), /cargo from PATH/);
  assert.equal(project.read("calls"), "rustup target add wasm32-unknown-unknown\n");
});

test("rustup installs a newer Rust beside one that is too old", async (t) => {
  const { project, cargo } = machine(t, { rust: "1.9.0", installers: ["rustup"] });
  await cargo().succeeds();
  assert.match(project.read("calls"), /^rustup toolchain install 1\.96\.0 .*\nrustup target add/);
});

test("when micromamba fails, rustup is asked", async (t) => {
  const { project, cargo } = machine(t, { installers: ["micromamba", "rustup"] });
  project.write("offline", "yes");
  assert.match(await cargo().succeeds(), /cargo from PATH/);
});

test("an install that failed half way is done again", async (t) => {
  const { project, cargo } = machine(t, { installers: ["micromamba"] });
  project.write("offline", "yes");
  await cargo().fails();
  project.write("offline", "");
  await cargo().succeeds();
  assert.equal(project.read("calls").match(/^micromamba/gm).length, 2);
});

test("with no way to get Rust, the error says what to install", async (t) => {
  assert.match(await machine(t, {}).cargo().fails(), /Install rustup .* or install micromamba/);
});

test("an old Node hands the command to conda-forge's", async (t) => {
  const { cargo } = machine(t, { node: "v22.9.0", installers: ["micromamba"] });
  assert.match(await cargo().succeeds(), /node from conda-forge -- scripts\/run\.mjs exec cargo/);
});

test("with no way to get Node, the error says what to install", async (t) => {
  const { cargo } = machine(t, { node: "v20.0.0" });
  assert.match(await cargo().fails(), /needs Node 22\.19 or later, and this is v20\.0\.0/);
});
