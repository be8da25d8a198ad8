// The hand-overs that keep a name from everyone but one holder.

import { ROWS_A_REQUEST, ROWS_AN_ITEM } from "../live/pace.js";
import { directoriesAbove } from "../server/names.js";

/** @import { Api } from "../server/api.js" */
/** @import { Lease } from "../types.js" */

/** How many of the names above, and of those below, are looked at. */
const MOST_NAMES = 100;

/**
 * The reserved leases above and below a name.
 * @param {Api} api
 * @param {string} name
 * @param {boolean} isAwaited whether somebody waits for it, which makes the names below worth reading
 * @param {AbortSignal} signal
 */
export async function readReservations(api, name, isAwaited, signal) {
  const above = directoriesAbove(name).filter(api.covers).slice(0, MOST_NAMES);
  const below = { prefix: name, limit: MOST_NAMES };
  /** @type {Lease[][]} */
  const lists = await Promise.all([
    api.leases(above, signal),
    isAwaited && name.endsWith("/")
      ? api.get("/v1/leases", below, signal).then(({ leases }) => leases)
      : [],
  ]);
  return {
    reserved: lists.flat().filter((one) => one.reserved_for !== null && one.lease !== name),
    rows: ROWS_A_REQUEST * above.length + ROWS_AN_ITEM * lists[1].length,
  };
}
