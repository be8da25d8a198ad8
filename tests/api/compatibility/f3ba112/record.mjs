// Made database.sql and notes.json, by using the release's Worker and then dumping its database.
// Tests only read those two files. To make them again, with that Worker in DIR:
//   FENCEPOST_TEST_BUILD=DIR npm run exec -- node tests/api/compatibility/f3ba112/record.mjs

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readMigrations } from "../../../server/project.mjs";
import { startServer } from "../../../server/serve.mjs";

const ROOT = "the-root-key-of-this-fixture";
const DAY_MS = 86_400_000;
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

const server = await startServer({ migrate: false, vars: { ADMIN_KEY: ROOT } });
await server.migrate(readMigrations().slice(0, 1));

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

let secrets = 0;
const asking = (names, holder, more) => ({
  [Array.isArray(names) ? "leases" : "lease"]: names,
  holder,
  secret: `a-secret-of-this-fixture-${++secrets}`,
  ttl_ms: DAY_MS,
  ...more,
});
const hold = (names, holder, more) => send("acquire", asking(names, holder, more));
const proof = ({ lease, leases, token, secret }) => ({ lease, leases, token, secret });
const naming = ({ lease, token }) => ({ lease, token });
const mint = (name, role, more) => send("keys", { name, role, prefixes: ["team/"], ...more });

const keys = {
  writer: await mint("writer", "write"),
  reader: await mint("reader", "read", { ttl_ms: 30 * DAY_MS }),
  deleted: await mint("deleted", "admin"),
};
await send(`keys/${keys.deleted.id}`, undefined, { method: "DELETE" });

const grants = {};
for (const name of ["released", "completed", "revoked", "reserved", "reopened"]) {
  grants[name] = await hold(name, "worker");
}
await send("write", {
  ...proof(grants.released),
  set: { kept: 1 },
  delete: ["x"],
  then: "release",
});
await send("write", { ...proof(grants.completed), set: { result: 42 }, then: "complete" });
await send("revoke", { ...naming(grants.revoked), reason: "it's stuck" });
await send("release", { ...proof(grants.reserved), reserve_for: "heir", reserve_ms: DAY_MS });
await send("release", { ...proof(grants.reopened), complete: true });
await send("reopen", naming(grants.reopened));
grants.stale = await hold("board", "sleeper", { ttl_ms: 1000 });
await sleep(1100);
// Clean-up has seen the history so far, and has not seen the rest.
await server.cron();

const cursors = { events: (await send("events?after=now")).next };
const requests = {
  acquire: asking("board", "Zoë", { meta: { task: [7, "計画"] } }),
  several: asking(["repo/src/", "repo/Cargo.toml"], "editor"),
  claim: asking(["part/1", "part/2"], "claimer"),
  waiter: asking("board", "first in line", { wait_ms: 1 }),
  claimer: asking(["board", "completed"], "second in line", { wait_ms: 1 }),
};
grants.live = await send("acquire", requests.acquire);
grants.several = await send("acquire", requests.several);
grants.claimed = await send("claim", requests.claim);
grants.scoped = await send("acquire", asking("team/job", "agent"), { key: keys.writer.key });
await send("write", { ...proof(grants.stale), set: { plan: "late" } }, { status: 409 });
requests.write = { ...proof(grants.live), seq: 5, set: { plan: "new" }, delete: ["gone"] };
await send("write", requests.write);
grants.values = await hold("values", "writer");
const members = Object.entries(VALUES).map(([key, value]) => `${JSON.stringify(key)}:${value}`);
await send("write", `{"set":{${members}},${JSON.stringify(proof(grants.values)).slice(1)}`);
grants.overdue = await hold("overdue", "sleeper", { ttl_ms: 1000 });
await sleep(1100);
await send("acquire", requests.waiter, { status: 409 });
await send("claim", requests.claimer, { status: 409 });
await send("events?lease=board&after=now&wait_ms=1");
cursors.leases = (await send("leases?limit=2")).next;
cursors.state = (await send("state?lease=values&limit=1")).next;
cursors.keys = (await send("keys?limit=1")).next;

const reads = {};
for (const route of [
  ...["leases", "lease?lease=board", "state?lease=board", "state?lease=released", "keys", "events"],
  ...[`events?after=${cursors.events}`, `leases?limit=2&after=${cursors.leases}`],
  ...[`state?lease=values&limit=1&after=${cursors.state}`, `keys?after=${cursors.keys}`],
]) {
  reads[route] = await send(route);
}

const rows = async (sql) => (await server.sql(sql)).results;
const [{ now }] = await rows("SELECT now FROM clock");
const tables = await rows(`SELECT name FROM sqlite_schema WHERE type = 'table'
  AND name NOT GLOB '_cf*' AND name NOT GLOB 'sqlite*' AND name != 'd1_migrations'`);
const dump = ["-- Rows that the release f3ba112 wrote, for migration 0001. Made by record.mjs."];
for (const { name } of tables) {
  const columns = await rows(`PRAGMA table_info(${name})`);
  const values = columns.map((column) => `quote(${column.name})`).join(" || ',' || ");
  for (const { row } of await rows(`SELECT ${values} AS row FROM ${name}`)) {
    dump.push(`REPLACE INTO ${name} VALUES (${row});`);
  }
}
await server.stop();

const save = (name, text) => fs.writeFileSync(path.join(import.meta.dirname, name), `${text}\n`);
const notes = { root: ROOT, now, values: VALUES, keys, grants, requests, cursors, reads };
save("database.sql", dump.join("\n"));
save("notes.json", JSON.stringify(notes, null, 2));
