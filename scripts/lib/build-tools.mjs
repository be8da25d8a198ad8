// worker-build, and the helpers that it would otherwise download from GitHub.
//
// Two of them are compiled here, and most of what their manifests ask for serves to download and
// unpack files, or to run tests in a browser. The build does neither, so those crates are left out.

import fs from "node:fs";
import path from "node:path";
import { parse, stringify } from "smol-toml";
import { root } from "./paths.mjs";
import { cargoInstall, lockedVersion } from "./rust.mjs";

export async function buildTools() {
  const npmBin = path.join(root, "node_modules", ".bin");
  const worker = lockedVersion("worker");
  const bindgen = lockedVersion("wasm-bindgen");
  return {
    workerBuild: await cargoInstall("worker-build", worker, "worker-build", trimWorkerBuild),
    helpers: {
      WASM_BINDGEN_BIN: await cargoInstall(
        "wasm-bindgen-cli",
        bindgen,
        "wasm-bindgen",
        trimBindgen,
      ),
      WASM_OPT_BIN: path.join(npmBin, "wasm-opt"),
      ESBUILD_BIN: path.join(npmBin, "esbuild"),
    },
  };
}

/** @param {string} source */
function trimWorkerBuild(source) {
  editManifest(source, ({ dependencies }) => {
    delete dependencies["binary-install"];
    delete dependencies["worker-codegen"];
    dependencies.env_logger["default-features"] = false;
    // The types of TLS with no implementation. The feature is private, so the version is exact.
    dependencies.ureq = { version: "=3.6.0", "default-features": false, features: ["_tls"] };
  });
}

/** @param {string} source */
function trimBindgen(source) {
  fs.writeFileSync(path.join(source, "src/lib.rs"), "pub mod wasm_bindgen;\n");
  editManifest(source, (manifest) => {
    const kept = ["anyhow", "clap", "env_logger", "wasm-bindgen-cli-support"];
    manifest.dependencies = Object.fromEntries(
      kept.map((name) => [name, manifest.dependencies[name]]),
    );
    manifest.dependencies.env_logger["default-features"] = false;
    delete manifest.features;
  });
}

/**
 * @param {string} source
 * @param {(manifest: any) => void} edit
 */
function editManifest(source, edit) {
  const file = path.join(source, "Cargo.toml");
  const manifest = parse(fs.readFileSync(file, "utf8"));
  delete manifest["dev-dependencies"];
  edit(manifest);
  fs.writeFileSync(file, stringify(manifest));
}
