// What can happen to the holder's process: it forks, its task is cancelled, or its machine sleeps.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { eventually, fails } from "../stage.mjs";

/** A client that has an open connection and a running renewer when it is forked. */
async function usedClient(s) {
  s.isolate();
  const client = await s.client();
  const lease = await client.open("lease", { name: s.name, ttl_ms: 600_000 });
  return { client, lease };
}

export const forking = {
  async "of the children forked from one client, one gets a lease that all ask for"(s) {
    const { client } = await usedClient(s);
    for (let round = 0; round < 3; round++) {
      const names = Array(4).fill(`${s.name}-${round}`);
      const outcomes = await client.do("fork_workers", { names, ttl_ms: 600_000, work_ms: 0 });
      assert.deepEqual(outcomes.sort(), ["held", "held", "held", "wrote"]);
      await client.do("whoami");
    }
  },

  async "forked children each get their own lease, and renew it"(s) {
    const { client, lease } = await usedClient(s);
    const names = [1, 2, 3, 4].map((n) => `${s.name}-${n}`);
    const outcomes = await client.do("fork_workers", { names, ttl_ms: 8000, work_ms: 8000 });
    assert.deepEqual(outcomes, Array(4).fill("wrote"));
    await lease.do("write", { set: { k: 1 } });
  },

  async "a forked child that leaves its parent's scope leaves the lease held"(s) {
    const { client, lease } = await usedClient(s);
    const set = await client.open("lease_all", { names: [`${s.name}-set`] });
    for (const scope of [lease, set, client]) await scope.do("fork_exit");
    await lease.do("write", { set: { k: 1 } });
    assert.equal((await s.info(`${s.name}-set`)).status, "held");
    await lease.do("exit");
    await s.becomes("released");
  },
};

/** Starts a task that holds `name` until it is cancelled, and gives the way to cancel it. */
async function task(s) {
  const client = await s.client();
  const holding = client.do("hold", { as: s.name, name: s.name, ttl_ms: 600_000 });
  return () => Promise.all([client.do("cancel", { task: s.name }), holding]);
}

export const cancelling = {
  async "a holder that is cancelled releases"(s) {
    const cancel = await task(s);
    await eventually(() => s.stored("holding"));
    await cancel();
    await s.becomes("released");
  },

  async "a waiter that is cancelled leaves the queue"(s) {
    await s.rival();
    const cancel = await task(s);
    await s.queued(1);
    await cancel();
    await s.asked("/v1/leave", 1);
    await s.queued(0);
  },

  async "a grant that is on its way to a cancelled waiter is released"(s) {
    s.proxy.rule({ action: "hold_answer", path: "/v1/acquire" });
    const cancel = await task(s);
    await s.becomes("held");
    await cancel();
    await s.becomes("released");
    assert.deepEqual(await s.eventTypes(), ["acquired", "released"]);
  },
};

export const sleeping = {
  async "on waking, a holder knows which leases ran out while its machine slept"(s) {
    const directory = mkdtempSync(join(tmpdir(), "fencepost-asleep-"));
    s.cleanUps.push(() => rmSync(directory, { recursive: true }));
    const [LD_PRELOAD, SLEPT] = [join(directory, "asleep.so"), join(directory, "slept")];
    const source = join(import.meta.dirname, "../asleep.c");
    await promisify(execFile)("cc", ["-shared", "-fPIC", "-o", LD_PRELOAD, source]);
    s.isolate({ LD_PRELOAD, SLEPT });
    const asked = await s.holder({ ttl_ms: 1_800_000 });
    const told = await s.holder({ name: `${s.name}-told`, ttl_ms: 1_800_000 });
    const signal = told.do("wait_lost");
    const long = await s.holder({ name: `${s.name}-long`, ttl_ms: 4_500_000 });
    const { expires_at } = await s.info(long.name);

    writeFileSync(SLEPT, "");
    await fails(asked.do("write", { set: { k: 1 } }), "fenced", "deadline_passed");
    assert.equal(await signal, "deadline_passed");
    // The one that outlasted the sleep is overdue for renewal, and gets it without being asked.
    await eventually(async () => (await s.info(long.name)).expires_at > expires_at);
    assert.equal((await long.do("status")).live, true);
  },
};
