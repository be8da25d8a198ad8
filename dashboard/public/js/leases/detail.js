import { changesGrantsUnder } from "../history/grants.js";
import { LeaseHistory } from "../history/lease-history.js";
import { Feed } from "../live/feed.js";
import { ROWS_A_REQUEST } from "../live/pace.js";
import { byId, h, render } from "../page/dom.js";
import { openPane } from "../page/panes.js";
import { Previews } from "../page/previews.js";
import { taskActions } from "../queues/actions.js";
import { taskFacts } from "../queues/task-facts.js";
import { rowsOfTasks } from "../queues/tasks.js";
import { asTask } from "../server/names.js";
import { leaseActions } from "./actions.js";
import { leaseFacts } from "./facts.js";
import { overlapTables, rowsOf } from "./overlap.js";
import { readReservations } from "./reservations.js";
import { stateFeed } from "./state.js";

/** @import { Api } from "../server/api.js" */
/** @import { Lease, Overlap, Task } from "../types.js" */

const PREVIEW = 600;

/**
 * Reads a lease, the task that it may be, and all that overlaps it.
 * @param {Api} api
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function read(api, name, signal) {
  const { queue = "", id = "" } = asTask(name) ?? {};
  const mayBeTask = queue !== "" && id === id.trim() && api.covers(queue);
  /** @type {[Lease | null, Overlap, Task | null]} */
  const [lease, overlap, task] = await Promise.all([
    api.find("/v1/lease", { lease: name }, signal),
    api.get("/v1/holders", { lease: name }, signal),
    mayBeTask ? api.task(queue, id, signal) : null,
  ]);
  const isAwaited = overlap.waiting.some((waiter) => waiter.lease === name);
  const { reserved, rows } = await readReservations(api, name, isAwaited, signal);
  const ownRows = ROWS_A_REQUEST + 2 * (lease?.waiters ?? 0);
  const taskRows = mayBeTask ? rowsOfTasks(task ? [task] : []) : 0;
  const holders = overlap.holders.filter((one) => one.lease === name && one.mode === "shared");
  // An id can be used again after a purge, while the lease's record is still the old task's.
  const isEarlier = lease && lease.status !== "held" && lease.acquired_at < (task?.added_at ?? 0);
  return {
    lease,
    grant: isEarlier ? null : lease,
    sharing: { ...overlap, holders },
    overlap,
    reserved,
    queue,
    task,
    rows: ownRows + taskRows + rowsOf(overlap) + rows,
  };
}

/**
 * Shows one lease or task: its grant and waiters, timeline, stored state and history.
 * @param {Api} api
 * @param {string} name
 * @param {boolean} isAdmin
 */
export function showLeaseDetail(api, name, isAdmin) {
  const previews = new Previews(PREVIEW, draw);
  /** @type {Awaited<ReturnType<typeof read>>} */
  let shown;

  function draw() {
    const { lease, grant, sharing, overlap, reserved, queue, task } = shown;
    const waiters = overlap.waiting.map(({ holder }) => holder);
    render(
      byId("lease-facts"),
      leaseFacts(lease, grant, sharing, task && taskFacts(queue, task, previews)),
      h("div", { id: "overlap" }, overlapTables(lease, overlap, reserved, isAdmin ? api : null)),
    );
    render(
      byId("lease-actions"),
      isAdmin && lease && leaseActions(api, lease, waiters),
      isAdmin && task && taskActions(api, queue, task),
    );
  }

  const factsFeed = new Feed({
    id: "lease-facts",
    isPolled: true,
    concerns: (event) => changesGrantsUnder(name, event),
    async load({ signal }) {
      shown = await read(api, name, signal);
      draw();
      history.setPresent(shown.grant, shown.sharing, shown.task?.added_at ?? 0);
      const deadlines = shown.overlap.holders.map((grant) => grant.remaining_ms);
      return { rows: shown.rows, changesInMs: Math.min(...deadlines) };
    },
  });
  const history = new LeaseHistory(api, name);
  const parts = [factsFeed, history, stateFeed(api, name)];
  const closePane = openPane("lease", name);
  return () => {
    for (const part of parts) part.stop();
    closePane();
  };
}
