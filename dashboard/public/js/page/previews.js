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
    return this.#show(key, text, this.#cut(text));
  }

  /**
   * As `of`, but keeps the last line too, which is where a traceback names its cause.
   * @param {string} key
   * @param {string} text
   */
  ofError(key, text) {
    const lines = text.trimEnd().split("\n");
    const ends = [lines[0], lines.length > 2 && "…", lines.length > 1 && lines.at(-1)];
    const short = ends.flatMap((line) => (line ? this.#cut(line) : [])).join("\n");
    const isShort = text.length <= this.#length || short === text.trimEnd();
    return this.#show(key, text, isShort ? text : short);
  }

  /**
   * @param {string} key
   * @param {string} text
   * @param {string} short
   */
  #show(key, text, short) {
    const isCut = !this.#expanded.has(key);
    const toggle = () => {
      if (!this.#expanded.delete(key)) this.#expanded.add(key);
      this.#redraw();
    };
    const label = isCut ? `Show all ${count(text.length)} characters` : "Show less";
    return [h("pre", {}, userText(isCut ? short : text)), short !== text && button(label, toggle)];
  }

  /** @param {string} text */
  #cut(text) {
    if (text.length <= this.#length) return text;
    return `${text.slice(0, graphemes.segment(text).containing(this.#length)?.index)}…`;
  }
}
