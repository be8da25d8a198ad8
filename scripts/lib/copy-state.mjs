// Copies the state of a database that the first release made, so that migration 0002 has little
// left to do. A migration blocks the database while it runs, and D1 rolls it back after 30 s.

import { Failure, step } from "./messages.mjs";
import { readText } from "./paths.mjs";

const IS_NEEDED = `SELECT 1 FROM sqlite_schema WHERE name = 'state' AND sql LIKE '%WITHOUT ROWID%'`;
const HAS_COPY = `SELECT 1 FROM sqlite_schema WHERE name = 'state_copy'`;
const GIVE_BACK = `
  DELETE FROM state_copy;
  DELETE FROM state_next WHERE rowid IN (SELECT rowid FROM state_next LIMIT 500);
  SELECT EXISTS (SELECT 1 FROM state_next) AS more;`;

/**
 * @param {(sql: string) => Promise<any[]>} query runs a script as one transaction, and gives the
 *   rows of its last statement
 */
export async function copyState(query) {
  if ((await query(IS_NEEDED)).length === 0) return;
  const script = readText("scripts/upgrade/copy-state.sql");
  step("Copying the stored state in steps, while the deployed Worker goes on serving");
  try {
    for (let more = true; more; ) {
      const [row] = await query(script);
      more = row.more;
      step(`Copied about ${row.copied} keys`);
    }
  } catch (error) {
    if (!/maximum DB size|SQLITE_FULL|disk is full/.test(String(error))) throw error;
    // While the database is full, the deployed Worker cannot write.
    step("The database is full. Removing the copy");
    const hasCopy = (await query(HAS_COPY)).length > 0;
    for (let more = hasCopy; more; ) [{ more }] = await query(GIVE_BACK);
    throw new Failure(
      "This upgrade needs room in the database for a second copy of its state, and there is too " +
        "little. Nothing was migrated or uploaded. Delete values, or move to the paid plan.",
    );
  }
}
