// Chooses the stretch of time that the timeline shows: a preset, or one zoomed and panned by hand.

import { databaseTime } from "../live/clock.js";
import { byId } from "../page/dom.js";

/** @typedef {{start: number, end: number}} Range */

const SHORTEST_MS = 1000;
const LONGEST_MS = 400 * 86_400_000;
const MARGIN = 0.02;
const DRAG_FROM_PX = 4;

const preset = /** @type {HTMLSelectElement} */ (byId("timeline-span"));
const figure = byId("timeline");
const axisBox = () => figure.querySelector(".axis")?.getBoundingClientRect();

export class Zoom {
  #redraw;
  /** @type {Range} */
  #shown = { start: 0, end: SHORTEST_MS };

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
    if (preset.value === "by hand") preset.value = "fit";
    preset.onchange = redraw;
    byId("zoom-in").onclick = () => this.#scale(1 / 2, 0.5);
    byId("zoom-out").onclick = () => this.#scale(2, 0.5);
    byId("pan-earlier").onclick = () => this.#pan(-1 / 4);
    byId("pan-later").onclick = () => this.#pan(1 / 4);
    figure.onwheel = (event) => this.#onWheel(event);
    figure.onpointerdown = (event) => this.#startDrag(event);
  }

  /**
   * What to show now.
   * @param {Range} activity from the first thing that can be drawn to the last
   */
  range(activity) {
    if (preset.value === "by hand") return this.#shown;
    const fits = preset.value === "fit";
    const end = fits ? activity.end : Math.max(activity.end, databaseTime());
    const length = fits ? Math.max(end - activity.start, SHORTEST_MS) : Number(preset.value);
    this.#shown = { start: end - length * (1 + MARGIN), end: end + length * MARGIN };
    return this.#shown;
  }

  /**
   * Puts a stretch of time in the middle third.
   * @param {Range} range
   */
  closeUp({ start, end }) {
    const length = Math.max(end - start, SHORTEST_MS / 2);
    this.#show({ start: start - length, end: end + length });
  }

  /** @param {Range} range */
  #show(range) {
    this.#shown = range;
    preset.value = "by hand";
    this.#redraw();
  }

  /**
   * @param {number} factor
   * @param {number} pivot the place that stays put, from 0 at the left to 1 at the right
   */
  #scale(factor, pivot) {
    const { start, end } = this.#shown;
    const length = Math.min(LONGEST_MS, Math.max(SHORTEST_MS, (end - start) * factor));
    const at = start + (end - start) * pivot;
    this.#show({ start: at - length * pivot, end: at + length * (1 - pivot) });
  }

  /** @param {number} share of what is shown */
  #pan(share) {
    const { start, end } = this.#shown;
    const shift = (end - start) * share;
    this.#show({ start: start + shift, end: end + shift });
  }

  /**
   * A plain wheel scrolls the page. A pinch on a touchpad arrives as the wheel with Ctrl.
   * @param {WheelEvent} event
   */
  #onWheel(event) {
    const box = axisBox();
    if (!box || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.#scale(2 ** (event.deltaY / 100), Math.max(0, (event.clientX - box.left) / box.width));
  }

  /** @param {PointerEvent} down */
  #startDrag(down) {
    const box = axisBox();
    if (!box) return;
    let lastX = down.clientX;
    figure.onpointermove = ({ buttons, clientX, pointerId }) => {
      if (buttons !== 1) figure.onpointermove = null;
      if (buttons !== 1 || Math.abs(clientX - lastX) < DRAG_FROM_PX) return;
      // Captured only now, so that a click still reaches the bar under it.
      figure.setPointerCapture(pointerId);
      this.#pan((lastX - clientX) / box.width);
      lastX = clientX;
    };
  }
}
