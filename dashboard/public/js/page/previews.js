import { button, h } from "./dom.js";
import { count, userText } from "./format.js";

const graphemes = new Intl.Segmenter();

/** Shows long texts cut short, and remembers which of them have been asked for whole. */
export class Previews {
  #length;
  #redraw;
  /** @type {Set<string>} */
  #expanded = new Set();

  /**
   * @param {number} length
   * @param {() => void} redraw
   */
  constructor(length, redraw) {
    this.#length = length;
    this.#redraw = redraw;
  }

  /**
   * @param {string} key identifies the text from one drawing to the next
   * @param {string} text
   */
  of(key, text) {
    const isLong = text.length > this.#length;
    const isCut = isLong && !this.#expanded.has(key);
    const toggle = () => {
      if (!this.#expanded.delete(key)) this.#expanded.add(key);
      this.#redraw();
    };
    return [
      h("pre", {}, userText(isCut ? this.#cut(text) : text)),
      isLong && button(isCut ? `Show all ${count(text.length)} characters` : "Show less", toggle),
    ];
  }

  /** @param {string} text */
  #cut(text) {
    return `${text.slice(0, graphemes.segment(text).containing(this.#length)?.index)}…`;
  }
}
