// Made database.sql and notes.json, by using the release's Worker and then dumping its database.
// Tests only read those two files. To make them again, with that Worker in DIR:
//   FENCEPOST_TEST_BUILD=DIR npm run exec -- node tests/api/compatibility/f3ba112/record.mjs

import { setTimeout as sleep } from "node:timers/promises";
import { asking, DAY_MS, naming, proof, saveNotes, startRelease } from "../recorder.mjs";

const { server, send, writeValues, read, dump } = await startRelease(1);
const hold = (names, holder, more) => send("acquire", asking(names, holder, more));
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
await writeValues(grants.values);
grants.overdue = await hold("overdue", "sleeper", { ttl_ms: 1000 });
await sleep(1100);
await send("acquire", requests.waiter, { status: 409 });
await send("claim", requests.claimer, { status: 409 });
await send("events?lease=board&after=now&wait_ms=1");
cursors.leases = (await send("leases?limit=2")).next;
cursors.state = (await send("state?lease=values&limit=1")).next;
cursors.keys = (await send("keys?limit=1")).next;

const reads = await read([
  ...["leases", "lease?lease=board", "state?lease=board", "state?lease=released", "keys", "events"],
  ...[`events?after=${cursors.events}`, `leases?limit=2&after=${cursors.leases}`],
  ...[`state?lease=values&limit=1&after=${cursors.state}`, `keys?after=${cursors.keys}`],
]);
const now = await dump(import.meta.dirname);
await server.stop();
saveNotes(import.meta.dirname, { now, keys, grants, requests, cursors, reads });
