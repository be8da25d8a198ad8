import { Feed } from "../live/feed.js";
import { button, byId, render } from "../page/dom.js";
import { count, note } from "../page/format.js";
import { EventLog } from "./event-log.js";
import { grantsOf } from "./grants.js";
import { history } from "./table.js";
import { timeline } from "./timeline.js";
import { Zoom } from "./zoom.js";

/** @import { Api } from "../server/api.js" */
/** @import { Lease, Overlap } from "../types.js" */

const FIRST_ROWS = 25;

/** One lease's events, as a timeline and as a table. */
export class LeaseHistory {
  #log;
  #feed;
  #zoom = new Zoom(() => this.#draw());
  #rows = FIRST_ROWS;
  /** @type {Lease | null} */
  #lease = null;
  /** @type {Overlap | null} */
  #sharing = null;
  #addedAt = 0;
  #showsEarlier = false;

  /**
   * @param {Api} api
   * @param {string} name
   */
  constructor(api, name) {
    this.#log = new EventLog(api, name);
    this.#feed = new Feed({
      id: "history",
      isPolled: false,
      concerns: (event) => event.lease === name,
      load: async ({ signal, afresh }) => {
        await this.#log.update(signal, afresh);
        this.#draw();
        // Only new events are read, and each costs less than the change that wrote it.
        return { rows: 0 };
      },
    });
  }

  /**
   * @param {Lease | null} lease
   * @param {Overlap} sharing its shared grants
   * @param {number} addedAt when it was added as a task, or 0
   */
  setPresent(lease, sharing, addedAt) {
    this.#lease = lease;
    this.#sharing = sharing;
    this.#addedAt = addedAt;
    this.#draw();
  }

  stop() {
    this.#feed.stop();
    render(byId("timeline"));
  }

  #draw() {
    const log = this.#log;
    if (!log.isRead) return;
    const events = log.events.filter(({ at }) => this.#showsEarlier || at >= this.#addedAt);
    const widen = button("Load the whole history", () => {
      log.widen();
      this.#feed.refresh();
    });
    const showEarlier = button("Show them", () => {
      this.#showsEarlier = true;
      this.#draw();
    });
    const showMore = () => {
      this.#rows *= 4;
      this.#draw();
    };
    const hidesEarlier = events.length < log.events.length;
    render(
      byId("timeline"),
      timeline(grantsOf(events, this.#lease, this.#sharing), this.#zoom),
      hidesEarlier
        ? note("Events from before this task was added are left out. ", showEarlier)
        : log.isPartial && note(`Drawn from the latest ${count(events.length)} events. `, widen),
    );
    render(byId("history"), history(events, this.#rows, showMore));
  }
}
