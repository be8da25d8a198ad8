// Ends the requests that still wait in a Worker which an upload has replaced.
//
// One can last 60 s, which is too long to put off the migrations. If it began on a Worker from before
// migration 0007 and met the new tables, it would answer `not_configured`, and its client would give up.
// Only those Workers use the view live_keys, in every wait. So the view is made to fail with words that
// they take for a passing fault of D1's: they answer `unavailable`, and the client calls the new Worker.

import { setTimeout as sleep } from "node:timers/promises";
import { step } from "./messages.mjs";

/** Those Workers ask the database at least every 4.2 s while they wait. */
const PAUSE_MS = 5000;
const IS_NEEDED = "SELECT 1 FROM sqlite_schema WHERE name = 'live_keys'";
const VIEW = "DROP VIEW live_keys; CREATE VIEW live_keys (id, expires_at) AS";
const FAILING = `${VIEW} SELECT id, "transient issue"() FROM api_keys`;
const WORKING = `${VIEW} SELECT id, expires_at FROM api_keys
WHERE expires_at IS NULL OR expires_at > (SELECT now FROM clock)`;

/** @typedef {(sql: string) => Promise<any[]>} Query */

/** @param {Query} query */
export async function mustEndWaits(query) {
  return (await query(IS_NEEDED)).length > 0;
}

/**
 * Leaves the view failing until the migration drops it, which keeps the pause short.
 * @param {Query} query
 */
export async function endWaits(query) {
  step("Sending the earlier Worker's waiting requests on to the new one");
  await query(FAILING);
  await sleep(PAUSE_MS);
}

/**
 * After a migration has failed, makes the database fit for the earlier Worker again.
 * @param {Query} query
 */
export async function allowWaits(query) {
  if (await mustEndWaits(query)) await query(WORKING);
}
