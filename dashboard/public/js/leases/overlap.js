// Who else holds or awaits a name: those who share it, and those on a directory above or a name below.

import { countdown } from "../live/clock.js";
import { ROWS_A_REQUEST, ROWS_AN_ITEM } from "../live/pace.js";
import { h, row, table } from "../page/dom.js";
import { clipped, instant, note, userText } from "../page/format.js";
import { linkTo } from "../page/route.js";
import { revokeButton } from "./actions.js";

/** @import { Api } from "../server/api.js" */
/** @import { Holder, Lease, Overlap, Waiter } from "../types.js" */

/** @param {string} lease */
const leaseLink = (lease) => h("a", { href: linkTo({ lease }) }, userText(lease));

/** @param {Overlap} overlap */
export const rowsOf = ({ holders, waiting }) =>
  ROWS_A_REQUEST + ROWS_AN_ITEM * (holders.length + waiting.length);

/** @param {Waiter[]} waiters */
export function waitersTable(waiters) {
  const rows = waiters.map(({ lease, holder, since }) =>
    row(`${lease} ${holder}`, clipped(holder), leaseLink(lease), instant(since)),
  );
  return rows.length > 0 && table(["Waiter", "Wants", "Since"], rows);
}

/**
 * @param {Holder[]} holders
 * @param {Api | null} admin
 */
export function holdersTable(holders, admin) {
  const rows = holders.map((grant) =>
    row(
      `${grant.lease} ${grant.token}`,
      clipped(grant.holder),
      leaseLink(grant.lease),
      grant.mode,
      countdown(grant),
      ...(admin ? [revokeButton(admin, grant)] : []),
    ),
  );
  const columns = ["Holder", "Holds", "Mode", "Time left", ...(admin ? ["Action"] : [])];
  return rows.length > 0 && table(columns, rows);
}

/**
 * All that overlaps a name, but for the grant and queue that its own record shows.
 * @param {Lease | null} record
 * @param {Overlap} overlap
 * @param {Api | null} admin
 */
export function overlapTables(record, { holders, waiting, more }, admin) {
  const others = holders.filter(({ lease, mode }) => lease !== record?.lease || mode === "shared");
  return [
    holdersTable(others, admin),
    waitersTable(waiting.filter(({ lease }) => lease !== record?.lease)),
    more && note("There are more holders or waiters than these."),
  ];
}
