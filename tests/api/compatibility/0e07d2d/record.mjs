// Made the other files here, by using the release's Worker and command and then dumping the database.
// Tests only read those files. To make them again, with that Worker in DIR and that command at CLI:
//   FENCEPOST_TEST_BUILD=DIR npm run exec -- node tests/api/compatibility/0e07d2d/record.mjs CLI

import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { asking, DAY_MS, naming, proof, saveNotes, startRelease, terms } from "../recorder.mjs";

const { server, send, writeValues, read, dump } = await startRelease(6);
const hold = (names, holder, more) => send("acquire", asking(names, holder, more));
const mint = (name, role, more) => send("keys", { name, role, prefixes: ["team/"], ...more });
const add = (queue, ...tasks) => send("tasks", { queue, tasks });
const finish = (grant, set, then) => send("write", { ...proof(grant), set, then });
const fencepost = ({ url, key }, ...args) =>
  promisify(execFile)(process.argv[2], ["--url", url, ...args], {
    cwd: import.meta.dirname,
    env: { FENCEPOST_KEY: key },
  });
const [SHARED, BRIEF, WAITING] = [{ mode: "shared" }, { ttl_ms: 1000 }, { wait_ms: 1 }];
const [grants, requests] = [{}, {}];

const keys = {
  writer: await mint("writer", "write"),
  reader: await mint("reader", "read", { ttl_ms: 30 * DAY_MS }),
  deleted: await mint("deleted", "admin"),
};
await send(`keys/${keys.deleted.id}`, undefined, { method: "DELETE" });

grants.recovered = await hold("recovered", "worker");
await send("recover", {});

// A prefix that has moved away, which closes it.
grants.moved = await hold("moved/board", "worker");
await finish(grants.moved, { plan: "go" });
await add("moved/jobs/", { id: "first", payload: 1 }, { id: "second", after: ["first"] });
await fencepost(server, "backup", "prefix.jsonl", "--prefix", "moved/");

// Grants that have ended.
for (const name of ["released", "completed", "revoked", "reserved", "reopened", "kept/"]) {
  grants[name] = await hold(name, "worker");
}
await send("write", {
  ...proof(grants.released),
  set: { kept: 1 },
  delete: ["x"],
  then: "release",
});
await finish(grants.completed, { result: 42 }, "complete");
await send("revoke", { ...naming(grants.revoked), reason: "it's stuck" });
const FOR_HEIR = { reserve_for: "heir", reserve_ms: DAY_MS };
await send("release", { ...proof(grants.reserved), ...FOR_HEIR });
await send("release", { ...proof(grants["kept/"]), ...FOR_HEIR });
await send("release", { ...proof(grants.reopened), complete: true });
await send("reopen", naming(grants.reopened));
grants.overtaken = await hold("tree/leaf", "worker");
await send("release", proof(grants.overtaken));
await send("release", proof(await hold("tree/", "worker")));
grants["shared released"] = await hold("docs/guide", "gone", SHARED);
await send("release", proof(grants["shared released"]));
grants.stale = await hold("board", "sleeper", BRIEF);

// Tasks that have finished, and those that come after them.
await add(
  "jobs/",
  { id: "completed", payload: { file: "jan.csv" }, with: ["site/done"] },
  { id: "failed", max_attempts: 1 },
  { id: "cancelled" },
  { id: "purged" },
  { id: "after completed", after: ["completed"], priority: 5 },
  { id: "after failed", after: ["completed", "failed"] },
  { id: "after purged", after: ["purged"] },
);
grants["task completed"] = await hold("jobs/completed", "worker");
await finish(grants["task completed"], { result: { rows: 5120 } }, "complete");
grants["task failed"] = await hold("jobs/failed", "worker");
requests.fail = { ...proof(grants["task failed"]), error: "it's broken\n計画" };
await send("fail", requests.fail);
await send("tasks/cancel", { queue: "jobs/", ids: ["cancelled", "purged"] });
await send("tasks/purge", { queue: "jobs/", ids: ["purged"] });
await sleep(1100);
// Clean-up has seen the history so far, and has not seen the rest.
await server.cron();
const cursor = (await send("events?after=now")).next;

// Live grants.
requests.acquire = asking("board", "Zoë", { meta: { task: [7, "計画"] } });
requests.several = asking(["repo/src/", "repo/Cargo.toml"], "editor");
requests.claim = asking(["part/1", "part/2"], "claimer");
requests.shared = asking("docs/guide", "reader", { ...SHARED, meta: "reading" });
grants.live = await send("acquire", requests.acquire);
grants.several = await send("acquire", requests.several);
grants.claimed = await send("claim", requests.claim);
grants.shared = await send("acquire", requests.shared);
grants["shared several"] = await hold(["docs/", "manual"], "indexer", SHARED);
grants.directory = await hold("assets/", "painter");
grants.scoped = await send("acquire", asking("team/job", "agent"), { key: keys.writer.key });
await send("write", { ...proof(grants.stale), set: { plan: "late" } }, { status: 409 });
requests.write = { ...proof(grants.live), seq: 5, set: { plan: "new" }, delete: ["gone"] };
await send("write", requests.write);
requests.commit = {
  writes: [grants.claimed, grants.directory].map((grant) => ({ ...proof(grant), set: { n: 1 } })),
  holds: [proof(grants.shared)],
};
await send("commit", requests.commit);
grants.values = await hold("values", "writer");
await writeValues(grants.values);

// Unfinished tasks.
await add(
  "jobs/",
  { id: "running", payload: "計画", priority: 99, with: ["site/a", "files/"] },
  { id: "after running", after: ["completed", "running"], priority: 7 },
  { id: "held back", with: ["site/a"], priority: 6 },
  { id: "ready", with: ["site/b"], max_attempts: 3, retry_ms: DAY_MS },
  { id: "reserved", priority: -1 },
);
await send("tasks", '{"queue":"jobs/","tasks":[{"id":7,"priority":-2,"payload":{"n":1.50}}]}');
requests["task running"] = { queue: "jobs/", ...terms("worker") };
grants["task running"] = await send("claim", requests["task running"]);
await finish(grants["task running"], { checkpoint: 2500 });
await send("release", { ...proof(await hold("jobs/reserved", "worker")), ...FOR_HEIR });

await add("pair/", { id: "a", with: ["site/c"] }, { id: "b", with: ["site/d"] });
requests.pair = { queue: "pair/", limit: 2, ...terms("worker") };
grants.pair = await send("claim", requests.pair);

await add("later/", { id: "delayed", delay_ms: DAY_MS }, { id: "retried", retry_ms: 2 * DAY_MS });
await send("fail", { ...proof(await hold("later/retried", "worker")), error: "timed out" });

// Tasks that run without a lease in their `with`, which the release allowed.
await add(
  "parted/",
  { id: "freed", payload: 1, with: ["parted-x"] },
  { id: "taken", payload: 2, with: ["parted-y"] },
  { id: "inner", payload: 3, with: ["parted-z"] },
);
for (const id of ["freed", "taken"]) {
  grants[`task ${id}`] = await hold(`parted/${id}`, "worker");
  await finish(grants[`task ${id}`], { checkpoint: id });
  await send("release", proof(grants[`task ${id}`].also[0]));
}
grants.taker = await hold("parted-y", "taker");
await add("parted-outer/", { id: "outer", payload: 4, with: ["parted/inner"] });
grants["task outer"] = await hold("parted-outer/outer", "worker");

// Grants that have run out, which nothing has recorded.
await add(
  "dead/",
  { id: "again", with: ["site/e"], retry_ms: 0 },
  { id: "last", max_attempts: 1 },
  { id: "waits", retry_ms: DAY_MS },
);
grants.dead = await send("claim", { queue: "dead/", limit: 3, ...terms("sleeper", BRIEF) });
grants.overdue = await hold("overdue", "sleeper", BRIEF);
grants["shared overdue"] = await hold("notes", "sleeper", { ...SHARED, ...BRIEF });
await sleep(1100);

// Those who wait, and a worker that has withdrawn its claim.
requests.waiter = asking("board", "first in line", WAITING);
requests.claimer = asking(["board", "completed"], "second in line", WAITING);
requests["shared waiter"] = asking("assets/logo", "viewer", { ...SHARED, ...WAITING });
requests.withdrawn = { queue: "later/", ...terms("idler", WAITING) };
await send("acquire", requests.waiter, { status: 409 });
await send("claim", requests.claimer, { status: 409 });
await send("acquire", requests["shared waiter"], { status: 409 });
await send("claim", requests.withdrawn, { status: 409 });
await send("leave", { secret: requests.withdrawn.secret });
await send("events?lease=board&after=now&wait_ms=1");

// These come before the reads, because a read of a queue records its workers' deaths.
const now = await dump(import.meta.dirname);
await fencepost(server, "backup", "backup.jsonl");
const history = await read([`events?after=${cursor}&limit=1000`, "events?prefix=jobs/"]);

const pages = ["leases?limit=2", "state?lease=values&limit=1", "keys?limit=1", "queues?limit=1"];
const followed = [];
for (const page of [...pages, "tasks?queue=jobs/&limit=2"]) {
  followed.push(`${page}&after=${(await send(page)).next}`);
}
const cursors = { ready: (await send("tasks?queue=jobs/&status=ready&limit=1")).next };
const STORED = [
  ...["board", "released", "completed", "jobs/running"].map((name) => `state?lease=${name}`),
  ...["tasks?queue=jobs/&key=result", "tasks?queue=pair/", "tasks?queue=moved/jobs/"],
];
const reads = await read([
  ...[...STORED, ...followed, "leases", "lease?lease=board", "holders", "keys", "queues"],
  ...["tasks?queue=later/", "tasks?queue=dead/"],
]);

await server.stop();

const copy = await startRelease(6);
await fencepost(copy.server, "restore", "backup.jsonl");
const restored = await copy.read([...STORED, "leases", "tasks?queue=dead/"]);
await copy.server.stop();

saveNotes(import.meta.dirname, { now, keys, grants, requests, cursors, history, reads, restored });
