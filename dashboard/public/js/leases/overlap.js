// Who else holds or awaits a name: those who share it, and those on a directory above or a name below.

import { countdown } from "../live/clock.js";
import { ROWS_A_REQUEST, ROWS_AN_ITEM } from "../live/pace.js";
import { h, row, table } from "../page/dom.js";
import { instant, note, userText, wrapped } from "../page/format.js";
import { linkTo } from "../page/route.js";
import { revokeButton, unreserveButton } from "./actions.js";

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
    row(`${lease} ${holder}`, wrapped(holder), leaseLink(lease), instant(since)),
  );
  return rows.length > 0 && table(["Waiter", "Wants", "Since"], rows);
}

/**
 * @param {Holder[]} holders
 * @param {Api | null} admin
 * @param {string[]} [waiters] the holders that a grant could be handed over to
 */
export function holdersTable(holders, admin, waiters = []) {
  const rows = holders.map((grant) =>
    row(
      `${grant.lease} ${grant.token}`,
      wrapped(grant.holder),
      leaseLink(grant.lease),
      grant.mode,
      countdown(grant),
      ...(admin ? [revokeButton(admin, grant, waiters)] : []),
    ),
  );
  const columns = ["Holder", "Holds", "Mode", "Time left", ...(admin ? ["Action"] : [])];
  return rows.length > 0 && table(columns, rows);
}

/**
 * @param {Lease[]} reserved
 * @param {Api | null} admin
 */
function reservationsTable(reserved, admin) {
  const rows = reserved.map((lease) =>
    row(
      lease.lease,
      wrapped(lease.reserved_for ?? ""),
      leaseLink(lease.lease),
      instant(lease.reserved_until ?? 0),
      ...(admin ? [unreserveButton(admin, lease)] : []),
    ),
  );
  const columns = ["Reserved for", "Reserved", "Until", ...(admin ? ["Action"] : [])];
  return rows.length > 0 && table(columns, rows);
}

/**
 * All that overlaps a name, but for the grant and queue that its own record shows.
 * @param {Lease | null} record
 * @param {Overlap} overlap
 * @param {Lease[]} reserved
 * @param {Api | null} admin
 */
export function overlapTables(record, { holders, waiting, more }, reserved, admin) {
  const others = holders.filter(({ lease, mode }) => lease !== record?.lease || mode === "shared");
  return [
    holdersTable(
      others,
      admin,
      waiting.map(({ holder }) => holder),
    ),
    reservationsTable(reserved, admin),
    waitersTable(waiting.filter(({ lease }) => lease !== record?.lease)),
    more && note("There are more holders or waiters than these."),
  ];
}
