// Draws a lane for each holder: a bar for each grant, a tick for each write, a cross for each fenced one.

import { h } from "../page/dom.js";
import { clock, day, duration, note, wrapped } from "../page/format.js";

/** @import { Grant } from "./grants.js" */
/** @import { Range, Zoom } from "./zoom.js" */

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
].sort((a, b) => a - b);
const MOST_TICKS = 7;

/**
 * @param {Grant[]} grants
 * @returns {Range}
 */
function activityOf(grants) {
  const instants = grants
    .flatMap(({ from, to, writes, fenced }) => [
      from,
      to,
      writes[0]?.at,
      ...fenced.map(({ at }) => at),
    ])
    .filter((at) => typeof at === "number");
  return {
    start: instants.reduce((a, b) => Math.min(a, b)),
    end: instants.reduce((a, b) => Math.max(a, b)),
  };
}

/**
 * @param {Range} range
 * @param {number} at
 */
const percent = ({ start, end }, at) =>
  100 * Math.min(1, Math.max(0, (at - start) / (end - start)));

/** @param {Range} range */
function axis(range) {
  const shortest = (range.end - range.start) / MOST_TICKS;
  const step = STEPS.find((ms) => ms >= shortest) ?? Math.ceil(shortest / DAY) * DAY;
  const zone = new Date(range.end).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let at = Math.ceil((range.start - zone) / step) * step + zone; at < range.end; at += step) {
    const label = step >= HOUR && (at - zone) % DAY === 0 ? day(at) : clock(at);
    const left = percent(range, at);
    // A label at the very end would stick out of the figure.
    if (left < 96) ticks.push(h("span", { style: `left: ${left}%` }, label));
  }
  return h("div", { class: "axis", "aria-hidden": true }, ticks);
}

/**
 * @param {string} kind
 * @param {string} label
 * @param {Record<string, string | (() => void)>} attributes
 */
const mark = (kind, label, attributes) =>
  h("span", { class: kind, role: "img", "aria-label": label, title: label, ...attributes });

/**
 * @param {Grant} grant
 * @param {Range} range
 * @param {Zoom} zoom
 */
function bar({ holder, token, from, to, status }, range, zoom) {
  if (to === null || to < range.start || (from ?? range.start) > range.end) return [];
  const left = percent(range, from ?? range.start);
  const period = from === null ? "from earlier" : `from ${clock(from)} for ${duration(to - from)}`;
  const ending = status === "held" ? "still held" : `then ${status}`;
  return mark("grant", `${holder} held token ${token} ${period}, ${ending}`, {
    "data-status": status,
    onclick: () => zoom.closeUp({ start: from ?? range.start, end: to }),
    style: `left: ${left}%; width: ${percent(range, to) - left}%`,
  });
}

/**
 * @param {string} holder
 * @param {Grant[]} grants
 * @param {Range} range
 * @param {Zoom} zoom
 */
function lane(holder, grants, range, zoom) {
  const inRange = (/** @type {"writes" | "fenced"} */ kind) =>
    grants.flatMap((grant) => grant[kind]).filter(({ at }) => at >= range.start && at <= range.end);
  // Writes closer than a pixel or so share a tick.
  const places = new Set(inRange("writes").map(({ at }) => Math.round(5 * percent(range, at)) / 5));
  const marks = [
    ...grants.flatMap((grant) => bar(grant, range, zoom)),
    ...[...places].map((left) => h("span", { class: "write", style: `left: ${left}%` })),
    ...inRange("fenced").map(({ at, token }) =>
      mark("fenced", `A stale write by ${holder} with token ${token} was fenced at ${clock(at)}`, {
        style: `left: ${percent(range, at)}%`,
      }),
    ),
  ];
  if (marks.length === 0) return null;
  const track = h("div", { class: "track" }, marks);
  return h("div", { class: "lane", "data-key": holder }, wrapped(holder), track);
}

function legend() {
  const entry = (/** @type {string} */ label, /** @type {Record<string, string>} */ look) =>
    h("li", {}, h("span", look), label);
  const statuses = ["held", "released", "expired", "revoked", "completed", "failed"];
  return h(
    "ul",
    { class: "legend", "aria-hidden": true },
    statuses.map((status) => entry(status, { class: "grant", "data-status": status })),
    entry("write", { class: "write" }),
    entry("fenced write", { class: "fenced" }),
  );
}

/**
 * @param {Grant[]} grants
 * @param {Zoom} zoom
 */
export function timeline(grants, zoom) {
  if (grants.length === 0) return note("No history is kept for this lease.");
  const range = zoom.range(activityOf(grants));
  const byHolder = Map.groupBy(grants, (grant) => grant.holder);
  const lanes = [...byHolder].map(([holder, own]) => lane(holder, own, range, zoom));
  const shown = lanes.some(Boolean) ? lanes : note("Nothing happened in this period.");
  return h("figure", {}, h("div", { class: "lanes" }, shown), axis(range), legend());
}
