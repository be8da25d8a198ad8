// The size of what is deployed.

import { gzipSync } from "node:zlib";
import { readBundle } from "../../tests/server/project.mjs";
import { sum } from "../lib/load.mjs";
import { judge } from "../lib/report.mjs";

/** @returns {Promise<import("../lib/report.mjs").Findings>} */
export async function measure() {
  const bytes = sum(readBundle().map(({ contents }) => gzipSync(contents).length));
  return {
    verdicts: [judge("Bundle, gzipped", [bytes / 1000], "at most", 600, " KB")],
    details: [],
  };
}
