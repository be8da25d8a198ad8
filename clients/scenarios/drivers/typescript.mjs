// Drives the TypeScript client for the scenario runner. See ../README.md.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client, FencepostError, RawJson } from "../../typescript/dist/index.js";

const handles = new Map();

function keep(as, lease) {
  handles.set(as, lease);
  const { name, token, secret, holder, previous } = lease;
  return { name, token, secret, holder, previous };
}

function keepTask(as, task) {
  const { id, rawPayload, attempt, maxAttempts, lastError, also } = task;
  const renamed = { raw_payload: rawPayload, max_attempts: maxAttempts, last_error: lastError };
  return { ...keep(as, task), id, attempt, also, ...renamed };
}

function newTask(fields) {
  const { rawPayload, ...task } = camelCased(fields);
  return rawPayload ? { ...task, payload: new RawJson(rawPayload) } : task;
}

function followUp(enqueue) {
  return enqueue && { ...camelCased(enqueue), tasks: enqueue.tasks.map(newTask) };
}

/** Does what the payload says. */
async function handleTask(client, queue, task) {
  const script = task.payload ?? {};
  if (script.gate) await (await client.lease(script.gate)).release();
  if (script.until_lost && task.live) await once(task.signal, "abort");
  if (script.children && !(await client.getTask(queue, script.children[0].id))) {
    const until = script.children.map(({ id }) => queue + id);
    return task.suspend({ until, enqueue: followUp({ queue, tasks: script.children }) });
  }
  if (script.fail_until >= task.attempt) throw new Error(script.error);
  if (script.follow_up) {
    const enqueue = { queue, tasks: script.follow_up.map(newTask) };
    await task.write({ result: script.result }, { then: "complete", enqueue });
    return null;
  }
  return script.result_bytes ? "x".repeat(script.result_bytes) : script.result;
}

async function take(items, count = Infinity) {
  const taken = [];
  for await (const item of items) if (taken.push(item) === count) break;
  return taken;
}

const shown = (entry) => entry && { ...entry, value: undefined, payload: undefined };
const held = ({ holds = [] }) => holds.map((handle) => handles.get(handle));
const selection = ({ ids, status }) => ({ ids, status });

const OPS = {
  connect: (_, a) => void handles.set(a.as, new Client(a)),
  lease: async (client, a) => keep(a.as, await client.lease(a.name, a)),
  claim: async (client, a) => keep(a.as, await client.claim(a.names, a)),
  attach: async (client, a) => keep(a.as, await client.attach(a.name, a.token, a.secret)),
  async leaseAll(client, a) {
    const set = await client.leaseAll(a.names, a);
    handles.set(a.as, set);
    for (const name of a.names) keep(`${a.as}:${name}`, set.get(name));
    return { token: set.token };
  },
  check: (client, a) => client.check(a.name, a.token, a),
  holders: (client, a) => client.holders(a.name, a),
  commit(client, a) {
    const writes = a.writes.map((it) => ({ ...it, lease: handles.get(it.on), values: it.set }));
    return client.commit(writes, { holds: held(a) });
  },
  getLease: (client, a) => client.getLease(a.name),
  listLeases: (client, a) => take(client.listLeases(a)),
  get: async (client, a) => shown(await client.get(a.name, a.key)),
  entries: async (client, a) => (await take(client.entries(a.name, a.prefix))).map(shown),
  watch: (client, a) => take(client.watch(a), a.count),
  follow: async (client, a) => (await take(client.follow(a.name, a.key), a.count)).map(shown),
  async hold(client, a) {
    const { signal } = handles.set(a.as, new AbortController()).get(a.as);
    const lease = await client.lease(a.name, { ...a, signal }).catch((error) => {
      if (error !== signal.reason) throw error;
    });
    await lease?.write({ holding: true });
    if (!signal.aborted) await once(signal, "abort");
    await lease?.[Symbol.asyncDispose]();
  },
  cancel: (_, a) => handles.get(a.task).abort(),
  revoke: (client, a) => client.revoke(a.name, a.token, a),
  unreserve: (client, a) => client.unreserve(a.name, a.holder),
  reopen: (client, a) => client.reopen(a.name, a.token),
  createKey: (client, a) => client.createKey(a.name, a.role, a.prefixes),
  listKeys: (client) => take(client.listKeys()),
  deleteKey: (client, a) => client.deleteKey(a.keyId),
  batch: (client, a) => client.batch(a.ops),

  enqueue: (client, a) => client.enqueue(a.queue, a.tasks.map(newTask), a),
  claimTask: async (client, a) => keepTask(a.as, await client.claimTask(a.queue, a)),
  async claimTasks(client, a) {
    const set = await client.claimTasks(a.queue, a.limit, a);
    handles.set(a.as, set);
    return { token: set.token, tasks: [...set].map((it) => keepTask(`${a.as}:${it.name}`, it)) };
  },
  listTasks: async (client, a) => (await take(client.listTasks(a.queue, a))).map(shown),
  results: async (client, a) => (await take(client.results(a.queue))).map(shown),
  getTask: async (client, a) => shown(await client.getTask(a.queue, a.taskId)),
  listQueues: (client, a) => take(client.listQueues(a.prefix)),
  retryTasks: (client, a) => client.retryTasks(a.queue, selection(a)),
  cancelTasks: (client, a) => client.cancelTasks(a.queue, selection(a)),
  purgeTasks: (client, a) => client.purgeTasks(a.queue, selection(a)),
  async purgeAndCount(client, { queue, olderThanMs }) {
    const counts = {};
    const onKept = (kept) => Object.assign(counts, { kept });
    counts.changed = await client.purgeTasks(queue, { olderThanMs, onKept });
    return counts;
  },
  waitResult: (client, a) => client.waitResult(a.queue, a.taskId, a),
  setQueue: (client, { queue, ...settings }) => client.setQueue(queue, settings),
  work(client, a) {
    const { signal } = handles.set(a.as, new AbortController()).get(a.as);
    const options = { ...a, signal, onError() {} };
    return client.work(a.queue, (task) => handleTask(client, a.queue, task), options);
  },
  stop: (_, a) => handles.get(a.worker).abort(),

  write: (lease, a) => lease.write(a.set ?? {}, { ...a, enqueue: followUp(a.enqueue) }),
  suspend: (task, a) => task.suspend({ ...a, enqueue: followUp(a.enqueue) }),
  step: (task, a) => task.step(a.name, () => a.result),
  writeAll: (set, a) => set.write(a.set ?? {}, { ...a, holds: held(a) }),
  fail: (lease, a) => lease.fail(a.error, a),
  writeRaw: (lease, a) => lease.write({ [a.key]: new RawJson(a.raw) }),
  copy: async (lease, a) => lease.write({ [a.to]: (await lease.get(a.from)).value }),
  exit: (lease) => lease[Symbol.asyncDispose](),
  status: ({ live, remainingMs, lost }) => ({
    live,
    remaining_ms: remainingMs,
    lost: lost?.code ?? null,
  }),
  async waitLost({ signal }) {
    if (!signal.aborted) await once(signal, "abort");
    return signal.reason.code;
  },
};

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const camelCased = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [camel(name), value]));

async function answer({ id, op, on, ...fields }) {
  const args = camelCased(fields);
  const run = OPS[camel(op)] ?? ((target) => target[op](args));
  try {
    return { id, ok: (await run(handles.get(on), args)) ?? null };
  } catch (error) {
    if (!(error instanceof FencepostError)) throw error;
    const kind = error.name.replace("Error", "").toLowerCase();
    const { code, detail, mayHaveApplied } = error;
    return { id, error: { kind, code, detail, may_have_applied: mayHaveApplied } };
  }
}

createInterface(process.stdin)
  .on("line", async (line) => console.log(JSON.stringify(await answer(JSON.parse(line)))))
  .on("close", () => process.exit());
