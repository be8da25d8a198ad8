// wrangler runs this before it reads the Worker. In a new checkout, it says what to run first.
// It does not fail, because wrangler would bury the line under a dump of the process.

import fs from "node:fs";

const needs = ["build/index.js", ...(process.env.WRANGLER_COMMAND === "dev" ? [".dev.vars"] : [])];
if (!needs.every((file) => fs.existsSync(file))) {
  console.error("Run `npm start` first: it builds the Worker, and makes its database and its key.");
}
