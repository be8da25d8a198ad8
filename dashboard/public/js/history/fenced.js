// The writes that were fenced. The history can only be read from its oldest end and is not filtered
// by type, so it is searched a stretch at a time.

import { Feed } from "../live/feed.js";
import { button, byId, h, render, row, table } from "../page/dom.js";
import { count, instant, note, userText, userTexts } from "../page/format.js";
import { linkToLease } from "../page/route.js";

/** @import { Api } from "../server/api.js" */
/** @import { EventPage, LeaseEvent } from "../types.js" */

const PAGE = 1000;
const PAGES_A_STRETCH = 20;
const SHOWN = 200;
const KEYS_NAMED = 4;

/** @param {LeaseEvent} event */
const fencedRow = ({ cursor, at, lease, holder, keys = [] }) =>
  row(
    cursor,
    h("a", { href: linkToLease(lease) }, userText(lease)),
    userText(holder),
    instant(at),
    userTexts(keys, KEYS_NAMED),
  );

/** @param {Api} api */
export function showFenced(api) {
  /** @type {{found: LeaseEvent[], after: string, more: boolean, reached?: number}} */
  let search = { found: [], after: "", more: true };
  let goesOn = false;

  /**
   * @param {typeof search} from
   * @param {AbortSignal} signal
   */
  async function searchStretch(from, signal) {
    let { found, after, reached } = from;
    let more = true;
    for (let pages = 0; more && pages < PAGES_A_STRETCH; pages++) {
      /** @type {EventPage} */
      const page = await api.get("/v1/events", { after, limit: PAGE }, signal);
      found = found.concat(page.events.filter(({ type }) => type === "fenced"));
      reached = page.events.at(-1)?.at ?? reached;
      ({ next: after, more } = page);
    }
    return { found, after, more, reached };
  }

  function draw() {
    const { found, more, reached } = search;
    const searchOn = button("Search on", () => {
      goesOn = true;
      feed.refresh();
    });
    const upTo = reached ? [" up to ", instant(reached)] : [];
    const rows = found.slice(-SHOWN).reverse().map(fencedRow);
    render(
      byId("fenced"),
      more && note("The history has been searched only", ...upTo, ". ", searchOn),
      rows.length > 0 && table(["Lease", "Stale holder", "When", "Keys"], rows),
      found.length > SHOWN && note(`These are the latest ${SHOWN} of ${count(found.length)}.`),
      found.length === 0 && !more && note("The history that is kept has no fenced write."),
    );
  }

  const feed = new Feed({
    id: "fenced",
    isPolled: false,
    concerns: (event) => event.type === "fenced",
    async load({ signal, afresh, events }) {
      const from = afresh && !goesOn ? { found: [], after: "", more: true } : search;
      goesOn = false;
      // Once the search has reached the present, the page's own poll brings what is new.
      if (!afresh && events && !from.more) {
        const known = new Set(from.found.map(({ cursor }) => cursor));
        const added = events.filter(({ cursor }) => !known.has(cursor));
        search = {
          ...from,
          found: from.found.concat(added),
          after: added.at(-1)?.cursor ?? from.after,
        };
      } else if (afresh || !from.more) {
        search = await searchStretch(from, signal);
      }
      draw();
      return { rows: 0 };
    },
  });
  return () => feed.stop();
}
