// `npm run bench`: measures the built Worker against its targets. The method is in docs/internals/benchmark.md.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { root } from "../scripts/lib/paths.mjs";
import { step } from "../scripts/lib/process.mjs";
import { sum } from "./lib/load.mjs";
import { figureTable, fillBlock, verdictTable } from "./lib/report.mjs";
import { Servers } from "./lib/servers.mjs";

/** @import { Findings, Verdict } from "./lib/report.mjs" */

const SECTIONS = [
  "writes",
  "tasks",
  "handover",
  "model",
  "distance",
  "bulk",
  "waiters",
  "crowds",
  "neighbours",
  "cpu",
  "scale",
  "bundle",
  "memory",
  "input",
];
const PAGES = ["docs/reference/performance.md", "docs/internals/benchmark.md"].map((page) =>
  path.join(root, page),
);
const CHART = path.join(root, "docs/reference/performance.svg");
const USAGE = `Usage: npm run bench -- [SECTION...] [--quick] [--save]

Sections: ${SECTIONS.join(", ")}. By default, all of them.
  --quick  shorter rounds and smaller tables, for tuning; never saved
  --save   put the figures of the chosen sections into the docs, as a whole run does`;

function readArguments() {
  const flag = /** @type {const} */ ({ type: "boolean", default: false });
  try {
    const options = { quick: flag, save: flag, help: flag };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !SECTIONS.includes(name));
    if (unknown) throw new Error(`There is no section ${JSON.stringify(unknown)}.`);
    if (values.quick && values.save) throw new Error("The figures of a quick run are not saved.");
    const isWhole = positionals.length === 0;
    const save = values.save || (isWhole && !values.quick);
    return { ...values, save, sections: isWhole ? SECTIONS : positionals };
  } catch (error) {
    console.error(`${/** @type {Error} */ (error).message}\n\n${USAGE}`);
    process.exit(2);
  }
}

/** The hardware, the versions, and how much of the CPU other work is using. */
async function describeMachine() {
  const ticks = () =>
    os.cpus().map(({ times }) => ({ idle: times.idle, all: sum(Object.values(times)) }));
  const before = ticks();
  await sleep(1000);
  const busy = ticks().map(
    ({ idle, all }, i) => 1 - (idle - before[i].idle) / (all - before[i].all),
  );
  const percent = Math.round((100 * sum(busy)) / busy.length);
  if (percent > 10) step(`The machine is ${percent}% busy, so the timings will be unreliable`);
  const version = (/** @type {string} */ name) =>
    JSON.parse(fs.readFileSync(path.join(root, "node_modules", name, "package.json"), "utf8"))
      .version;
  const memory = Math.round(os.totalmem() / 2 ** 30);
  return (
    `Measured by \`npm run bench\` on ${os.availableParallelism()} cores of ${os.cpus()[0].model.trim()}, ` +
    `${memory} GiB, ${os.type()}, ${percent}% busy beforehand, with workerd ${version("workerd")}, ` +
    `Miniflare ${version("miniflare")} and Node ${process.versions.node}.`
  );
}

/**
 * Puts `text` on whichever page has a block of this name. What neither has is only printed.
 * @param {string} name
 * @param {string} text
 */
function saveBlock(name, text) {
  const read = (/** @type {string} */ page) => fs.readFileSync(page, "utf8");
  const page = PAGES.find((page) => read(page).includes(`bench:${name} `));
  if (page) fs.writeFileSync(page, fillBlock(read(page), name, text));
}

/** @type {(name: string, findings: Findings) => void} */
function saveFindings(name, { verdicts, details, chart }) {
  if (verdicts.length > 0) saveBlock(name, figureTable(verdicts));
  if (details.length > 0)
    saveBlock(verdicts.length > 0 ? `${name}-details` : name, details.join("\n\n"));
  if (chart) fs.writeFileSync(CHART, chart);
}

const { sections, quick, save, help } = readArguments();
if (help) {
  console.log(USAGE);
  process.exit(0);
}
const machine = await describeMachine();
if (save) saveBlock("machine", machine);
/** @type {Verdict[]} */
const verdicts = [];
const broken = [];
for (const name of sections) {
  step(`${name} (${Math.round(process.uptime())} s in)`);
  const servers = new Servers();
  try {
    const { measure } = await import(`./sections/${name}.mjs`);
    /** @type {Findings} */
    const findings = await measure({ quick, servers });
    verdicts.push(...findings.verdicts);
    for (const detail of findings.details) console.log(`${detail}\n`);
    if (save) saveFindings(name, findings);
  } catch (error) {
    // The other sections are still worth their minutes.
    console.error(error);
    broken.push(name);
    if (save) saveBlock(name, "Not measured: this section failed in the last run.");
  } finally {
    await servers.stopAll();
  }
}
console.log(`${verdictTable(verdicts)}\n\n${machine}`);
step(`Took ${Math.round(process.uptime())} s${save ? "; the figures are in the docs" : ""}`);
if (broken.length > 0) step(`These sections failed: ${broken.join(", ")}`);
process.exit(broken.length > 0 ? 1 : 0);
