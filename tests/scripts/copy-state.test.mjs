// The copy that precedes migration 0002, on SQLite, with the first release's writes between its steps.
// upgrade.test.mjs runs it through wrangler on D1.

import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { copyState } from "../../scripts/lib/copy-state.mjs";
import { readText } from "../../scripts/lib/paths.mjs";

class Database {
  #sqlite = new DatabaseSync(":memory:");
  #seq = 1;
  /** How many rows each step of the copy added. */
  steps = [];

  constructor(keys, bytes = 8) {
    this.run(readText("migrations/0001_init.sql"));
    this.run(`
      WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${keys})
      INSERT INTO state
      SELECT 'lease-' || (i % 7), 'key-' || i, 1, 1, '', 0, 'old', 0, printf('%${bytes}d', i) FROM n`);
  }

  /** One transaction, which gives the rows of its last statement if that is a query. */
  run(script) {
    const [, changes, query] = script.match(/^(.*;)?\s*(SELECT[^;]*);?\s*$/s) ?? ["", script];
    this.#sqlite.exec("BEGIN");
    try {
      this.#sqlite.exec(changes ?? "");
      const rows = query ? this.#sqlite.prepare(query).all() : [];
      this.#sqlite.exec("COMMIT");
      return rows;
    } catch (error) {
      if (this.#sqlite.isTransaction) this.#sqlite.exec("ROLLBACK");
      throw error;
    }
  }

  number(query) {
    return Object.values(this.run(query)[0])[0];
  }

  /** As the release writes: a null value leaves a marker, and one event names the keys. */
  write(lease, keys, value) {
    const list = JSON.stringify(keys);
    this.run(`
      INSERT OR REPLACE INTO state
      SELECT '${lease}', value, 2, ${++this.#seq}, '', 0, 'new', 0, ${value} FROM json_each('${list}');
      INSERT INTO events (nonce, at, type, lease, token, holder, principal, detail)
      VALUES (0, 0, 'written', '${lease}', 2, 'new', 'root', '{"keys": ${list}}')`);
  }

  /** Changes, deletes and adds keys on both sides of wherever the copy has got to. */
  churn() {
    for (let lease = 0; lease < 7; lease++) {
      const key = (n) => `key-${lease + 7 * (10 * this.#seq + n)}`;
      this.write(`lease-${lease}`, [key(1), key(2), `new-${this.#seq}`], this.#seq);
      this.write(`lease-${lease}`, [key(3), key(4)], null);
    }
    // Clean-up removes markers, and makes no event for that.
    this.run("DELETE FROM state WHERE value IS NULL AND key LIKE '%1'");
  }

  /** Runs the deploy's loop. `between` comes before each step. */
  copy(between = () => {}) {
    return copyState(async (sql) => {
      if (!sql.includes("state_step")) return this.run(sql);
      between(this.steps.length);
      const before = this.number("SELECT total_changes()");
      const rows = this.run(sql);
      this.steps.push(this.number("SELECT total_changes()") - before);
      return rows;
    });
  }

  /** Applies the migration, checks that every value is as it was, and gives the rows that it changed. */
  migrate() {
    const before = this.number("SELECT total_changes()");
    this.run(readText("migrations/0002_state_by_rowid.sql"));
    for (const [a, b] of [
      ["state", "state_before"],
      ["state_before", "state"],
    ]) {
      const extra = `SELECT * FROM ${a} WHERE value IS NOT NULL EXCEPT SELECT * FROM ${b} LIMIT 3`;
      assert.deepEqual(this.run(extra), []);
    }
    return this.number("SELECT total_changes()") - before;
  }
}

test("the migration is left only what was written since the last step", async () => {
  const database = new Database(50_000);
  await database.copy(() => database.churn());
  assert.equal(database.steps.length, 3);
  database.churn();
  assert.ok(database.migrate() < 100);

  await database.copy(() => assert.fail("a migrated database needs no copy"));
});

test("a step is bounded by bytes too", async () => {
  const database = new Database(80, 900_000);
  await database.copy();
  assert.equal(database.steps.length, 3);
  assert.equal(database.migrate(), 0);
});

const cutOff = (database) =>
  assert.rejects(
    database.copy((step) => assert.ok(step < 1, "cut off")),
    /cut off/,
  );

test("an interrupted copy goes on where it stopped, and catches up in bounded steps", async () => {
  const database = new Database(30_000);
  await cutOff(database);
  for (let write = 0; write < 100; write++) {
    const keys = Array.from({ length: 500 }, (_, n) => `key-${7 * (500 * write + n)}`);
    database.write("lease-0", keys, write % 3 ? write : null);
  }
  database.run("DELETE FROM state WHERE value IS NULL");
  await database.copy();
  assert.equal(database.steps.length, 4);
  assert.equal(database.migrate(), 0);
});

for (const goesOn of [true, false]) {
  const who = goesOn ? "the next deploy" : "the migration";
  test(`${who} starts over if the history since an interruption is gone`, async () => {
    const database = new Database(30_000);
    await cutOff(database);
    database.churn();
    database.run("DELETE FROM events WHERE id < (SELECT max(id) FROM events)");
    if (goesOn) await database.copy(() => database.churn());
    assert.equal(database.migrate() < 100, goesOn);
  });
}

test("a database with no room for the copy gets its room back", async () => {
  const database = new Database(50_000);
  const pages = database.number("SELECT page_count FROM pragma_page_count");
  database.run(`PRAGMA max_page_count = ${2 * pages}`);
  await assert.rejects(database.copy(), /room in the database for a second copy/);
  assert.ok(database.steps.length > 0);
  assert.equal(database.number("SELECT count(*) FROM state_next"), 0);
  database.churn();
});

test("the step holds nothing that remote D1 splits wrongly", () => {
  const script = readText("scripts/upgrade/copy-state.sql");
  assert.doesNotMatch(script, /--.*[;']|\r|\/\*/);
  assert.doesNotMatch(script.replace(/--.*/g, ""), /\b(CASE|TRIGGER|BEGIN|COMMIT)\b/i);
});
