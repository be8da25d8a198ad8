// Chooses what the proxy does with each request: the first rule that fits, or else by chance.
import { hash } from "node:crypto";
import { ACTIONS } from "./proxy-actions.mjs";

/**
 * @typedef {object} Rule
 * @property {string} action
 * @property {string} [path] the path, without its query
 * @property {string} [matching] a part of the body
 * @property {number | null} [times] how many requests it takes: 1 by default, null for all
 * @property {number} [skip] how many fitting requests to let by first
 * @property {number} [ms] the delay
 * @property {number} [status] of a canned answer, as are `headers` and `body`
 * @property {Record<string, string>} [headers]
 * @property {unknown} [body]
 */

/** @param {string} action */
function checkAction(action) {
  if (!Object.hasOwn(ACTIONS, action)) {
    throw new Error(`No action ${action}. There are: ${Object.keys(ACTIONS)}`);
  }
}

export class Plan {
  /** @type {(Rule & {times: number | null, skip: number})[]} */
  #rules = [];
  /** @type {[string, number][]} */
  #chances = [];
  #draws = 0;

  /**
   * @param {number} seed
   * @param {number} maxDelayMs
   */
  constructor(seed, maxDelayMs) {
    this.seed = seed;
    this.maxDelayMs = maxDelayMs;
  }

  /** @param {Rule} rule */
  addRule(rule) {
    checkAction(rule.action);
    this.#rules.push({ times: 1, skip: 0, ms: this.maxDelayMs, ...rule });
  }

  /** @param {Record<string, number>} chances */
  setChances(chances) {
    Object.keys(chances).forEach(checkAction);
    this.#chances = Object.entries(chances);
  }

  clear() {
    this.#rules = [];
    this.#chances = [];
  }

  /**
   * @param {string} url
   * @param {string} body
   * @returns {Rule}
   */
  choose(url, body) {
    const rule = this.#rules.find(
      ({ times, path, matching = "" }) =>
        times !== 0 && (!path || path === url.split("?")[0]) && body.includes(matching),
    );
    if (rule && rule.skip-- <= 0) {
      if (rule.times !== null) rule.times--;
      return rule;
    }
    let roll = this.#random();
    for (const [action, chance] of this.#chances) {
      roll -= chance;
      // Squared, so that most delays are short and a few are long.
      if (roll < 0) return { action, ms: this.#random() ** 2 * this.maxDelayMs };
    }
    return { action: "pass" };
  }

  #random() {
    return hash("sha256", `${this.seed}:${this.#draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  }
}
