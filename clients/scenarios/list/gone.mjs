// Waiters that are killed or frozen.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { distinct, eventually } from "../stage.mjs";

const [ACQUIRE, CLAIM] = ["/v1/acquire", "/v1/claim"];
/** Far longer than a scenario may take, so that only `confirm_ms` can end a grant. */
const ttl_ms = 3_600_000;

/** Nothing shows that a claim waits, so this lets the server answer several later requests. */
async function claimWaits(s, nth) {
  await s.asked(CLAIM, nth);
  for (let round = 0; round < 4; round++) await Promise.all([s.info(), setTimeout(250)]);
}

/** Sends an idle worker a signal, then adds a task that has one attempt, which its claim takes. */
async function strike(s, signal) {
  const healthy = s.driver;
  s.isolate();
  const struck = s.driver;
  // The proxy hides the hang-up, as a pulled cable would.
  if (signal === "SIGKILL") s.proxy.rule({ action: "hold_answer", path: CLAIM });
  const options = { as: s.name, queue: s.queue, ttl_ms };
  const worked = (await s.client()).do("work", { ...options, holder: "gone" });
  worked.catch(() => {});
  await claimWaits(s, 1);
  struck.signal(signal);
  await s.enqueue([{ id: "a", payload: { result: 1 }, max_attempts: 1 }]);
  await eventually(async () => (await s.task("a")).holder === "gone");

  s.driver = healthy;
  const heir = await s.client({ url: s.server.url });
  const done = await heir.do("work", { ...options, until_drained: true });
  assert.deepEqual(done, { completed: 1, failed: 0, lost: 0 });
  const { attempt, last_error, value } = await s.task("a");
  assert.deepEqual([attempt, last_error, value], [1, null, 1]);
  return { struck, worked };
}

export const confirming = {
  async "gone: a worker that is killed while idle costs a task no attempt"(s) {
    await strike(s, "SIGKILL");
  },

  async "gone: one that is frozen while idle costs none either, and works on when it wakes"(s) {
    const { struck, worked } = await strike(s, "SIGSTOP");
    struck.signal("SIGCONT");
    await s.enqueue([{ id: "b" }]);
    await eventually(async () => (await s.task("b")).status === "completed");
    await struck.call({ op: "stop", worker: s.name });
    assert.deepEqual(await worked, { completed: 1, failed: 0, lost: 0 });
  },

  async "gone: a task that was waited for is renewed before the caller gets it"(s) {
    const client = await s.client();
    await s.enqueue([{ id: "now" }]);
    await client.open("claim_task", { queue: s.queue, ttl_ms });
    assert.equal(s.sent("/v1/renew").length, 0);
    const waiter = client.open("claim_task", { queue: s.queue, ttl_ms });
    await claimWaits(s, 2);
    await s.enqueue([{ id: "later" }]);
    const task = await waiter;
    assert.equal(s.sent("/v1/renew").length, 1);
    assert.ok((await task.do("status")).remaining_ms > ttl_ms / 2);
    assert.ok(s.sent(CLAIM).every(({ json }) => json.confirm_ms === 10_000));
  },

  async "gone: a live waiter for a directory calls again, and keeps its place"(s) {
    const rival = await s.rival({ lease: `${s.name}/file`, ttl_ms });
    s.name += "/";
    const waiter = s.holder();
    const places = async () => (await s.ask("GET", "/v1/holders", { lease: s.name })).waiting;
    await eventually(async () => (await places()).length === 1);
    const before = await places();
    await s.asked(ACQUIRE, 2);
    assert.deepEqual(await places(), before);
    await s.ask("POST", "/v1/release", rival);
    await waiter;
    assert.equal(distinct(s.sent(ACQUIRE).map(({ json }) => json.secret)), 1);
  },
};
