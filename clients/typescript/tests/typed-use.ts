// Checked by tsc, never run.
import type * as F from "fencepost";

export async function tasks(client: F.Client): Promise<F.LeaseSet> {
  await client.work<{ n: number }>("jobs/", (task) => task.payload.n + task.attempt);
  // @ts-expect-error A payload is unknown until the caller says what it is.
  await client.work("jobs/", (task) => task.payload.n);
  for (const task of await client.claimTasks<string>("jobs/", 2)) {
    await client.commit([
      { lease: task, values: { result: task.payload.length }, then: "complete" },
    ]);
  }
  return client.leaseAll(["a", "b"], { mode: "shared" });
}
