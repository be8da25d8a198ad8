// Who else holds or awaits a name: those who share it, and those on a directory above or a name below.

import { countdown } from "./clock.js";
import { byId, h, render, row, table } from "./dom.js";
import { Feed } from "./feed.js";
import { clipped, instant, note, userText } from "./format.js";
import { revokeButton } from "./lease-actions.js";
import { ROWS_AN_ITEM } from "./pace.js";
import { linkTo } from "./route.js";

/** @import { Api } from "./api.js" */
/** @import { Lease, Overlap, Waiter } from "./types.js" */

// A request for each directory is dear in itself, whatever it reads.
const ROWS_A_REQUEST = 100;

/** @param {string} lease */
const leaseLink = (lease) => h("a", { href: linkTo({ lease }) }, userText(lease));

/** @param {Overlap} overlap */
export const rowsOf = ({ holders, waiting }) => ROWS_AN_ITEM * (holders.length + waiting.length);

/** @param {Waiter[]} waiters */
function waitersTable(waiters) {
  const rows = waiters.map(({ lease, holder, since }) =>
    row(`${lease} ${holder}`, clipped(holder), leaseLink(lease), instant(since)),
  );
  return rows.length > 0 && table(["Waiter", "Wants", "Since"], rows);
}

/**
 * All that overlaps a name, but for the grant and queue that its own record shows.
 * @param {Lease | null} record
 * @param {Overlap} overlap
 * @param {Api | null} admin
 */
export function overlapTables(record, { holders, waiting, more }, admin) {
  const rows = holders
    .filter(({ lease, mode }) => lease !== record?.lease || mode === "shared")
    .map((grant) =>
      row(
        `${grant.lease} ${grant.token}`,
        clipped(grant.holder),
        leaseLink(grant.lease),
        grant.mode,
        countdown(grant),
        admin && revokeButton(admin, grant),
      ),
    );
  return [
    rows.length > 0 && table(["Holder", "Holds", "Mode", "Time left", admin ? "Action" : ""], rows),
    waitersTable(waiting.filter(({ lease }) => lease !== record?.lease)),
    more && note("There are more holders or waiters than these."),
  ];
}

/**
 * The waiters for names under some directories. A name that was never granted is in no list of leases.
 * @param {Api} api
 * @param {() => string[]} directories
 */
export function waitersBelowFeed(api, directories) {
  return new Feed({
    id: "waiters-below",
    isPolled: true,
    concerns: (event) => directories().includes(event.lease),
    async load({ signal }) {
      const names = directories();
      /** @type {Overlap[]} */
      const all = await Promise.all(
        names.map((lease) => api.get("/v1/holders", { lease }, signal)),
      );
      const waiters = all.flatMap(({ waiting }) => waiting);
      const below = waitersTable(waiters.filter(({ lease }) => !names.includes(lease)));
      render(byId("waiters-below"), below && [h("h3", {}, "Waiting behind a directory"), below]);
      return { rows: all.reduce((sum, overlap) => sum + ROWS_A_REQUEST + rowsOf(overlap), 0) };
    },
  });
}
