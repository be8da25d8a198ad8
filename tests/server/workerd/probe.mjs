// Wraps the built Worker's entry, in tests only. Each invocation gets a DB and a BELL of its own,
// which record their calls and suffer injected faults.
import "./memory.mjs";
import { addFault, clearFaults, openGate, spareLaterCalls, suffer, takeFault } from "./faults.mjs";
import Product from "./index.js";
import { memory } from "./memory.mjs";

export * from "./index.js";

const RECORDS_KEPT = 20_000;
const PARAMETER_CHARACTERS_KEPT = 4000;

const records = { invocations: [], trips: [], bells: [] };
const rewrites = [];
let lastInvocation = 0;

// Counting timers shows that a request did not wait, which a stopwatch cannot on a busy machine.
let timersFired = 0;
const plainSetTimeout = setTimeout;
globalThis.setTimeout = (callback, ...rest) =>
  plainSetTimeout(
    (...args) => {
      timersFired++;
      callback(...args);
    },
    ...rest,
  );

// Local workerd has no CPU limit. These are the two things that it does to a request at one: it
// drops the request's queued microtasks, and stops the code that is running wherever it is.
let termination;
// The Worker queues each step of a task behind a promise that is resolved with nothing.
const plainResolve = Promise.resolve.bind(Promise);
Promise.resolve = (...value) =>
  value.length === 0 && isTerminated("between tasks")
    ? new Promise(() => {})
    : plainResolve(...value);

function isTerminated(when) {
  const isNow = termination === when;
  if (isNow) termination = undefined;
  return isNow;
}

function keep(kind, record) {
  if (records[kind].push(record) > 2 * RECORDS_KEPT) records[kind].splice(0, RECORDS_KEPT);
  return record;
}

const encoder = new TextEncoder();
const size = (value) => (typeof value === "string" ? encoder.encode(value).length : 8);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

function describe({ sql, params }) {
  const cut = (text) => text.slice(0, PARAMETER_CHARACTERS_KEPT).toWellFormed();
  return {
    sql,
    params: params.map((param) => (typeof param === "string" ? cut(param) : param)),
    param_bytes: params.map(size),
    meta: null,
    rows: 0,
    largest_row_bytes: 0,
  };
}

function rewrite(sql) {
  return rewrites.reduce((text, { from, to }) => text.split(from).join(to), sql);
}

/** Counts a call among its invocation's connections until it is answered. */
function connect(invocation, call) {
  invocation.connections++;
  invocation.most_connections = Math.max(invocation.most_connections, invocation.connections);
  return call.finally(() => invocation.connections--);
}

/** Offers only `prepare`, `bind` and `batch`, so that no query can pass unrecorded. */
function watchDatabase(database, invocation, context) {
  const { id, tag } = invocation;
  const timersAtStart = timersFired;
  const statement = (sql, params) => ({ sql, params, bind: (...bound) => statement(sql, bound) });
  return {
    prepare: (sql) => statement(rewrite(sql), []),
    batch(statements) {
      if (isTerminated("in Wasm")) context.abort();
      const trip = keep("trips", {
        invocation: id,
        tag,
        statements: statements.map(describe),
        timers_fired: timersFired - timersAtStart,
        committed: false,
        done: false,
        error: null,
      });
      const texts = statements.flatMap(({ sql, params }) => [sql, ...params]);
      const commit = async () => {
        const answers = await database.batch(
          statements.map(({ sql, params }) => database.prepare(sql).bind(...params)),
        );
        trip.committed = true;
        for (const [index, { meta, results }] of answers.entries()) {
          const rowSizes = results.map((row) => sum(Object.values(row).map(size)));
          const outcome = { meta, rows: results.length, largest_row_bytes: largest(rowSizes) };
          Object.assign(trip.statements[index], outcome);
        }
        return answers;
      };
      return connect(invocation, suffer(takeFault("d1", tag, texts), trip, commit));
    },
  };
}

function watchBell(namespace, invocation) {
  const { id, tag } = invocation;
  return {
    getByName: (name) => ({
      fetch(url, init) {
        const call = keep("bells", {
          invocation: id,
          tag,
          name,
          path: new URL(url).pathname,
          url,
          body: typeof init?.body === "string" ? init.body : null,
          done: false,
          error: null,
        });
        const deliver = () => namespace.getByName(name).fetch(url, init);
        return connect(invocation, suffer(takeFault("bell", tag, [url]), call, deliver));
      },
    }),
  };
}

async function invoke(details, env, context, handle) {
  const progress = { status: null, done: false, connections: 0, most_connections: 0 };
  const invocation = keep("invocations", { id: ++lastInvocation, ...details, ...progress });
  const watched = { ...env, DB: watchDatabase(env.DB, invocation, context) };
  if (env.BELL) watched.BELL = watchBell(env.BELL, invocation);
  try {
    const response = await handle(new Product(context, watched));
    invocation.status = response?.status ?? null;
    return response;
  } finally {
    invocation.done = true;
  }
}

const show =
  (...kinds) =>
  (_, tag) =>
    Object.fromEntries(
      kinds.map((kind) => [kind, records[kind].filter((one) => tag === null || one.tag === tag)]),
    );

const commands = {
  "": show("invocations", "trips", "bells"),
  invocations: show("invocations"),
  trips: show("trips"),
  bells: show("bells"),
  memory,
  fault: addFault,
  spare: spareLaterCalls,
  open: ({ gate }) => openGate(gate),
  terminate({ when }) {
    termination = when;
  },
  rewrite: (change) => void rewrites.push(change),
  reset() {
    for (const list of [...Object.values(records), rewrites]) list.length = 0;
    clearFaults();
  },
};

async function obey(request, url) {
  try {
    const command = commands[url.pathname.slice("/__probe/".length)];
    const body = request.method === "POST" ? await request.json() : undefined;
    return Response.json(command(body, url.searchParams.get("tag")) ?? {});
  } catch (error) {
    return new Response(String(error), { status: 400 });
  }
}

export default {
  fetch(request, env, context) {
    const url = new URL(request.url);
    if (url.pathname.startsWith("/__probe/")) return obey(request, url);
    const tag = request.headers.get("x-probe-tag");
    const details = { kind: "fetch", method: request.method, path: url.pathname, tag };
    return invoke(details, env, context, (product) => product.fetch(request));
  },
  scheduled(event, env, context) {
    const details = { kind: "scheduled", method: "", path: "", tag: "cron" };
    return invoke(details, env, context, (product) => product.scheduled(event));
  },
};
