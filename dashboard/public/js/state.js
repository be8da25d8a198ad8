import { button, byId, field, formById, h, onSubmit, render, row, table } from "./dom.js";
import { clipped, count, instant, note, userText } from "./format.js";
import { Pager } from "./pager.js";

/** @import { Api } from "./api.js" */
/** @import { Entry } from "./types.js" */

const PAGE = 20;
const PREVIEW = 600;

/** A page of one lease's stored state, read again only when it may have changed. */
export class StatePanel {
  #api;
  #lease;
  #pager;
  #prefix = "";
  #isCurrent = false;
  /** @type {{entries: Entry[], next: string | null}} */
  #page = { entries: [], next: null };
  /** @type {Set<string>} */
  #expanded = new Set();

  /**
   * @param {Api} api
   * @param {string} lease
   * @param {() => void} refresh asks for a call of `update`
   */
  constructor(api, lease, refresh) {
    this.#api = api;
    this.#lease = lease;
    const reload = () => {
      this.invalidate();
      refresh();
    };
    this.#pager = new Pager(reload);
    const form = formById("state-filter");
    form.reset();
    onSubmit(form, () => {
      this.#prefix = field(form, "prefix").value;
      this.#pager.reset();
      reload();
    });
  }

  invalidate() {
    this.#isCurrent = false;
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<number>} how many entries were read
   */
  async update(signal) {
    if (this.#isCurrent) return 0;
    const query = {
      lease: this.#lease,
      prefix: this.#prefix,
      limit: PAGE,
      after: this.#pager.after,
    };
    this.#page = await this.#api.get("/v1/state", query, signal);
    this.#isCurrent = true;
    this.#draw();
    return this.#page.entries.length;
  }

  #draw() {
    const { entries, next } = this.#page;
    const rows = entries.map((entry) =>
      row(entry.key, h("code", {}, userText(entry.key)), this.#value(entry), [
        clipped(entry.holder),
        h(
          "span",
          { class: "muted", title: `token ${entry.token}` },
          instant(entry.written_at),
          `, seq ${entry.seq}`,
        ),
      ]),
    );
    const empty = note(
      this.#prefix || next ? "No key matches on this page." : "Nothing is stored.",
    );
    render(
      byId("state"),
      rows.length ? table(["Key", "Value", "Written by"], rows) : empty,
      this.#pager.controls("state", next),
    );
  }

  /** @param {Entry} entry */
  #value({ key, value }) {
    const isLong = value.length > PREVIEW;
    const isCut = isLong && !this.#expanded.has(key);
    const toggle = () => {
      if (!this.#expanded.delete(key)) this.#expanded.add(key);
      this.#draw();
    };
    return [
      h("pre", {}, userText(isCut ? `${value.slice(0, PREVIEW)}…` : value)),
      isLong && button(isCut ? `Show all ${count(value.length)} characters` : "Show less", toggle),
    ];
  }
}
