// What a suite is given.

import { cache, root, tempDir } from "./paths.mjs";
import { capture, run } from "./process.mjs";
import { npmPackages, program, venv } from "./programs.mjs";
import { cargoBin, cargoInstall } from "./rust.mjs";

export const tools = {
  root,
  cache,
  run,
  capture,
  venv,
  npmPackages,
  program,
  cargoInstall,
  cargoBin,
  tempDir,
};

/** @typedef {typeof tools} Tools */
