import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

// Characters that show as nothing or reorder their neighbours, and so could disguise a name.
// The joiners U+200C and U+200D are left alone: emoji and several scripts need them.
const UNSEEN =
  /([\u061c\u00ad\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\u007f-\u009f])/u;

/**
 * A user's text, every character kept. Each unseen one gets a box of its own that shows its code
 * point and contains its effect.
 * @param {string} text
 */
export function userText(text) {
  const parts = text.split(UNSEEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const code = part.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    return h("span", { class: "unseen", "data-code": `U+${code}` }, part);
  });
  return h("bdi", {}, parts);
}

/**
 * A user's text on lines of its own. It wraps, since two names may differ anywhere.
 * @param {string} text
 */
export const wrapped = (text) => h("div", { class: "name" }, userText(text));

/**
 * @param {string[]} texts
 * @param {number} [most]
 */
export function userTexts(texts, most = texts.length) {
  const shown = texts.slice(0, most).flatMap((text) => [", ", h("code", {}, userText(text))]);
  return [...shown.slice(1), texts.length > most && ` and ${count(texts.length - most)} more`];
}

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${seconds} s`;
  if (minutes >= 10 && hours < 1) return `${minutes} min`;
  if (hours < 1) return `${minutes} min ${seconds % 60} s`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {number} at */
export const clock = (at) => CLOCK.format(at);

/** @param {number} at */
export const day = (at) => DAY.format(at);

/**
 * An instant in local time, with its date unless that is today.
 * @param {number} at
 */
export function instant(at) {
  const exact = new Date(at).toISOString();
  const text = day(at) === day(Date.now()) ? clock(at) : `${day(at)} ${clock(at)}`;
  return h("time", { datetime: exact, title: exact }, text);
}

/** @param {string} status of a lease, a task or a queue, or an event's type */
export const badge = (status) => h("span", { class: "badge", "data-status": status }, status);

/**
 * @param {string} label
 * @param {Child[]} value
 */
export const fact = (label, ...value) =>
  h("div", { "data-key": label }, h("dt", {}, label), h("dd", {}, value));

/** @param {Child[]} each */
export const facts = (...each) => h("dl", { class: "facts" }, each);

/** @param {string} message */
export const problem = (message) => h("p", { class: "problem", role: "alert" }, userText(message));

/** @param {Child[]} words */
export const note = (...words) => h("p", { class: "note" }, words);
