// Figures as Markdown, which also reads well in a terminal.

import { median } from "./load.mjs";

/**
 * @typedef {object} Verdict
 * @property {string} measure
 * @property {string} figure
 * @property {string} target
 * @property {boolean} met
 *
 * @typedef {object} Findings
 * @property {Verdict[]} verdicts
 * @property {string[]} details blocks of Markdown
 * @property {string} [chart] SVG
 *
 * @typedef {object} Run
 * @property {boolean} quick
 * @property {import("./servers.mjs").Servers} servers
 */

/** @param {number} value */
export function number(value) {
  const digits =
    Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits);
}

/** @param {number} bytes */
export const megabytes = (bytes) => `${number(bytes / 1e6)} MB`;

/**
 * The median of the rounds, with the lowest and the highest.
 * @param {number[]} rounds
 * @param {string} [unit]
 */
export function spread(rounds, unit = "") {
  const [low, high] = [Math.min(...rounds), Math.max(...rounds)].map(number);
  return `${number(median(rounds))}${unit}${low === high ? "" : ` (${low}–${high})`}`;
}

/**
 * @param {string} measure
 * @param {number[]} rounds judged by their median
 * @param {"at most" | "at least"} side
 * @param {number} bound
 * @param {string} [unit]
 * @returns {Verdict}
 */
export function judge(measure, rounds, side, bound, unit = "×") {
  const met = side === "at most" ? median(rounds) <= bound : median(rounds) >= bound;
  return { measure, figure: spread(rounds, unit), target: `${side} ${bound}${unit}`, met };
}

/**
 * @param {string[]} columns
 * @param {string[][]} rows
 */
export function table(columns, rows) {
  const widths = columns.map((name, i) =>
    Math.max(3, name.length, ...rows.map((row) => row[i].length)),
  );
  const line = (/** @type {string[]} */ cells) =>
    `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(" | ")} |`;
  return [columns, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

/**
 * For the docs, whose readers need the figures and not our targets.
 * @param {Verdict[]} verdicts
 */
export const figureTable = (verdicts) =>
  table(
    ["Measure", "Figure"],
    verdicts.map(({ measure, figure }) => [measure, figure]),
  );

/** @param {Verdict[]} verdicts */
export const verdictTable = (verdicts) =>
  table(
    ["Measure", "Figure", "Target", "Met"],
    verdicts.map(({ measure, figure, target, met }) => [
      measure,
      figure,
      target,
      met ? "yes" : "**no**",
    ]),
  );

/**
 * Replaces what stands between a block's two marker comments.
 * @param {string} page
 * @param {string} name
 * @param {string} text
 */
export function fillBlock(page, name, text) {
  const [open, close] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  const [start, end] = [page.indexOf(open), page.indexOf(close)];
  if (start < 0 || end < start) throw new Error(`The page lacks the markers ${open} and ${close}.`);
  return `${page.slice(0, start)}${open}\n\n${text}\n\n${page.slice(end)}`;
}
