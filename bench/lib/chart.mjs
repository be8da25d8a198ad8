// Horizontal bars with whiskers. The picture paints its own background in either colour scheme,
// so it is legible even on a page whose theme differs from the system's.

import { median } from "./load.mjs";
import { number } from "./report.mjs";

/** @typedef {{title: string, bars: {label: string, rounds: number[], ours: boolean}[]}} Panel */

const WIDTH = 760;
const MARGIN = 20;
const LABELS = 220;
const LONGEST_BAR = 450;
const LINE = 28;
const STYLE = `
    svg { --page: #fff; --text: #1c2421; --ours: #1f9476; --theirs: #b3bab5; }
    @media (prefers-color-scheme: dark) {
      svg { --page: #161b1a; --text: #e5eae7; --ours: #2fa887; --theirs: #5c6763; }
    }
    text { fill: var(--text); font: 14px Inter, system-ui, sans-serif; dominant-baseline: central; }
    .title { font-weight: 600; }
    .small { font-size: 12px; opacity: 0.75; }
    .page { fill: var(--page); }
    .ours { fill: var(--ours); }
    .theirs { fill: var(--theirs); }
    path { stroke: var(--text); }
`;

/**
 * @param {Panel} panel
 * @param {number} top
 */
function drawPanel({ title, bars }, top) {
  const left = MARGIN + LABELS;
  const most = Math.max(...bars.flatMap((bar) => bar.rounds));
  const length = (/** @type {number} */ value) => Math.round((LONGEST_BAR * value) / most);
  const rows = bars.flatMap(({ label, rounds, ours }, index) => {
    const y = top + LINE * (index + 1);
    const [low, high] = [Math.min(...rounds), Math.max(...rounds)].map(
      (value) => left + length(value),
    );
    const width = length(median(rounds));
    return [
      `<text x="${MARGIN}" y="${y}">${label}</text>`,
      `<rect class="${ours ? "ours" : "theirs"}" x="${left}" y="${y - 10}" width="${width}" height="20" rx="3"/>`,
      `<path d="M${low} ${y - 4}v8m0-4H${high}m0-4v8" fill="none"/>`,
      `<text x="${high + 8}" y="${y}">${number(median(rounds))}</text>`,
    ];
  });
  return [`<text class="title" x="${MARGIN}" y="${top}">${title}</text>`, ...rows];
}

/** @param {Panel[]} panels */
export function barChart(panels) {
  const parts = [];
  let top = MARGIN + 8;
  for (const panel of panels) {
    parts.push(...drawPanel(panel, top));
    top += LINE * (panel.bars.length + 1.5);
  }
  const height = top + MARGIN;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" height="${height}" role="img">
  <title>${panels.map((panel) => panel.title).join(". ")}</title>
  <style>${STYLE}  </style>
  <rect class="page" width="${WIDTH}" height="${height}" rx="10"/>
  ${parts.join("\n  ")}
  <text class="small" x="${MARGIN}" y="${top - 4}">Bars are medians of the rounds. Whiskers run from the lowest round to the highest.</text>
</svg>
`;
}
