// What each release's record.mjs uses to drive that release's Worker and save what it stored.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { readMigrations } from "../../server/project.mjs";
import { startServer } from "../../server/serve.mjs";

const ROOT = "the-root-key-of-this-fixture";
export const DAY_MS = 86_400_000;
/** JSON text, which must read back byte for byte. */
const VALUES = {
  "big integer": "123456789012345678901234567890",
  "past a double": "9007199254740993",
  "trailing zero": "1.0",
  "minus zero": "-0",
  overflow: "1E+400",
  null: "null",
  empty: '""',
  escapes: String.raw`"\u0000 \u00e9 \/ \ud83d\ude00 \\u0041"`,
  "lone surrogate": String.raw`"\ud800"`,
  "not normalised": '"cafe\u0301 😀"',
  "key order": '{"z":1,"a":2,"10":3,"2":4}',
  "repeated key": '{"a":1,"a":2}',
  "white space": '{ "spaced" :\n\t[ 1 , 2 ] }',
  "'); DROP TABLE state; --": `"it's"`,
  "計画/%_\\": "[]",
};

let secrets = 0;
export const terms = (holder, more) => ({
  holder,
  secret: `a-secret-of-this-fixture-${++secrets}`,
  ttl_ms: DAY_MS,
  ...more,
});
export const asking = (names, holder, more) => ({
  [Array.isArray(names) ? "leases" : "lease"]: names,
  ...terms(holder, more),
});
export const proof = ({ lease, leases, token, secret }) => ({ lease, leases, token, secret });
export const naming = ({ lease, token }) => ({ lease, token });

/** Starts the release's Worker on the first `migrations` migrations. */
export async function startRelease(migrations) {
  const server = await startServer({ migrate: false, vars: { ADMIN_KEY: ROOT } });
  await server.migrate(readMigrations().slice(0, migrations));

  async function send(route, body, { key = ROOT, status = 200, method } = {}) {
    const response = await fetch(`${server.url}/v1/${route}`, {
      method: method ?? (body ? "POST" : "GET"),
      headers: { authorization: `Bearer ${key}` },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    assert.equal(response.status, status, text);
    return JSON.parse(text);
  }

  function writeValues(grant) {
    const members = Object.entries(VALUES).map(([key, value]) => `${JSON.stringify(key)}:${value}`);
    return send("write", `{"set":{${members}},${JSON.stringify(proof(grant)).slice(1)}`);
  }

  async function read(routes) {
    const answers = {};
    for (const route of routes) answers[route] = await send(route);
    return answers;
  }

  /** Writes database.sql into the release's directory, and gives the time. */
  async function dump(directory) {
    const rows = async (sql) => (await server.sql(sql)).results;
    const [{ now }] = await rows("SELECT now FROM clock");
    const tables = await rows(`SELECT name FROM sqlite_schema WHERE type = 'table'
      AND name NOT GLOB '_cf*' AND name NOT GLOB 'sqlite*' AND name != 'd1_migrations'`);
    const [release, last] = [path.basename(directory), `${migrations}`.padStart(4, "0")];
    const lines = [
      `-- Rows that the release ${release} wrote, for migration ${last}. Made by record.mjs.`,
    ];
    for (const { name } of tables) {
      const columns = await rows(`PRAGMA table_info(${name})`);
      const values = columns.map((column) => `quote(${column.name})`).join(" || ',' || ");
      for (const { row } of await rows(`SELECT ${values} AS row FROM ${name}`)) {
        lines.push(`REPLACE INTO ${name} VALUES (${row});`);
      }
    }
    fs.writeFileSync(path.join(directory, "database.sql"), `${lines.join("\n")}\n`);
    return now;
  }

  return { server, send, writeValues, read, dump };
}

export function saveNotes(directory, notes) {
  const text = JSON.stringify({ root: ROOT, values: VALUES, ...notes }, null, 2);
  fs.writeFileSync(path.join(directory, "notes.json"), `${text}\n`);
}
