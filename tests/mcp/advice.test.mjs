// Every advice, held to the call that caused it. Where it names a next step, the test takes it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startAgent } from "./sdks.mjs";
import { expire, presented, unique } from "./support.mjs";

const { server, root, offered, result, ok, acquire } = await startAgent();

const fresh = (args) => ({ holder: "a", ...args, secret: unique("s") });
const acquiring = (args) => fresh({ lease: unique("lease"), ...args });
const writing = (grant) => ({ ...presented(grant), seq: 1, set: { k: 1 } });

const release = (grant, args) => ok("release_lease", { ...presented(grant), ...args });
const ENDINGS = {
  released: release,
  completed: (grant) => release(grant, { complete: true }),
  expired: (grant) => expire(server, grant),
  revoked: (grant) => root.http("POST", "/v1/revoke", presented(grant)),
  async succeeded(grant) {
    await release(grant);
    await release(await acquire({ lease: grant.lease, holder: "b" }));
  },
};
async function ended(how, granted = acquire()) {
  const grant = await granted;
  await ENDINGS[how](grant);
  return grant;
}

async function queueOf(...tasks) {
  const queue = `${unique("queue")}/`;
  await ok("add_tasks", { queue, tasks });
  return queue;
}
const claim = (queue, args) => ok("claim_task", fresh({ queue, ...args }));
const task = async (terms) => claim(await queueOf({ id: "1", ...terms }, { id: "2" }));
const queueName = ({ lease }) => lease.replace(/[^/]*$/, "");

const withNewSecret = (tool, args) => ok(tool, fresh(args));
const acquireAnew = (_, { lease }) => acquire({ lease });
const claimNext = (_, args) => claim(queueName(args));
async function resumeAndRenew(holder) {
  const [grant] = (await ok("resume", fresh({ holder }))).grants;
  await ok("renew_lease", presented(grant));
}

// A row has a tool and its `args`, the `code` of its refusal if any, what the result `says` and
// `never` says, and how to `obey` it.
const ROWS = {
  "a first grant": {
    tool: "acquire_lease",
    args: acquiring,
    says: /900 more seconds|899 more seconds/,
    never: /held before|half-done|WARNING/,
  },
  "a grant after a clean release": {
    tool: "acquire_lease",
    args: async () => acquiring({ lease: (await ended("released")).lease }),
    says: /call read_state first/,
    never: /half-done/,
  },
  ...each(["expired", "revoked"], (how) => [
    `a grant after one that was ${how}`,
    {
      tool: "acquire_lease",
      args: async () => acquiring({ lease: (await ended(how)).lease }),
      says: /half-done/,
    },
  ]),
  "a shared grant": {
    tool: "acquire_lease",
    args: () => acquiring({ mode: "shared" }),
    says: /only read/,
    never: /write/i,
  },
  "a repeated takeover": {
    tool: "acquire_lease",
    async args() {
      const args = acquiring({ lease: (await acquire()).lease, takeover: true });
      await ok("acquire_lease", args);
      return args;
    },
    says: /earlier call with this secret/,
    obey: withNewSecret,
  },
  "a renewal of a task": {
    tool: "renew_lease",
    args: async () => presented(await task()),
    says: /more seconds/,
    never: /release/i,
  },
  "a claimed task": {
    tool: "claim_task",
    args: async () => fresh({ queue: await queueOf({ id: "1" }) }),
    says: /call finish_task/,
    never: /release_lease|read_state|earlier attempt/,
  },
  "a task whose last attempt saved state and failed": {
    tool: "claim_task",
    async args() {
      const grant = await claim(await queueOf({ id: "1" }));
      await ok("write_state", writing(grant));
      await root.http("POST", "/v1/fail", { ...presented(grant), error: "no", retry_ms: 0 });
      return fresh({ queue: queueName(grant) });
    },
    says: /half-done work.*Go on from `state`/,
    never: /read_state/,
  },
  "a task that is added twice": {
    tool: "add_tasks",
    args: async () => ({ queue: await queueOf({ id: "1" }), tasks: [{ id: "1" }] }),
    says: /NOT changed.*new id/,
  },
  "a task whose id exists as other work": {
    tool: "add_tasks",
    args: async () => ({ queue: await queueOf({ id: "1" }), tasks: [{ id: "1", payload: {} }] }),
    code: "task_exists",
    says: /new ids.*`if_exists: "keep"`\./,
    never: /purge|own task/,
    obey: async (tool, args) =>
      assert.deepEqual((await ok(tool, { ...args, if_exists: "keep" })).existing, ["1"]),
  },
  ...each(
    [
      ["finish_task", { result: {} }],
      ["suspend_task", {}],
    ],
    ([tool, outcome]) => [
      `${tool} with a new task whose id exists as other work`,
      {
        tool,
        async args() {
          const grant = await task();
          const enqueue = { queue: queueName(grant), tasks: [{ id: "2", payload: {} }] };
          return { ...presented(grant), ...outcome, enqueue };
        },
        code: "task_exists",
        says: /own task has NOT ended.*`if_exists: "keep"` in `enqueue`/,
        async obey(_, args) {
          const kept = await ok(tool, { ...args, enqueue: { ...args.enqueue, if_exists: "keep" } });
          assert.deepEqual(kept.existing, ["2"]);
          assert.match(kept.advice, /NOT changed/);
        },
      },
    ],
  ),
  "a suspended task": {
    tool: "suspend_task",
    args: async () => ({ ...presented(await task()), delay_ms: 600_000 }),
    says: /used no attempt.*no longer hold.*call claim_task/,
    obey: claimNext,
  },
  "a suspension of a lease that is no task": {
    tool: "suspend_task",
    args: async () => presented(await acquire()),
    code: "not_found",
    says: /Call release_lease/,
    obey: (_, args) => release(args),
  },
  "a wait for a task that does not finish": {
    tool: "list_tasks",
    args: async () => ({ queue: await queueOf({ id: "1" }), id: "1", wait_ms: 50 }),
    says: /NOT finished/,
  },
  ...each(
    [
      [{ result: {} }, /is completed/],
      [{ error: "no" }, /will be tried again/],
      [{ error: "no", final: true }, /will not be tried again/],
    ],
    ([outcome, says]) => [
      `a task finished with ${Object.keys(outcome).join(" and ")}`,
      {
        tool: "finish_task",
        args: async () => ({ ...presented(await task()), ...outcome }),
        says,
        obey: claimNext,
      },
    ],
  ),
  "a page of tasks": {
    tool: "list_tasks",
    args: async () => ({ queue: await queueOf({ id: "1" }, { id: "2" }), limit: 1 }),
    says: /NOT complete/,
    obey: (tool, args, { next }) => ok(tool, { ...args, after: next }),
  },

  ...each(
    [
      ["one/src/**/*.py", /pattern.*use the directory "one\/src\/"/],
      ["./two/{a,b}.py", /pattern.*use the directory "two\/"/],
      ["three/[a-c].py", /pattern.*use the directory "three\/"/],
      ["*.md", /pattern.*use each name/],
      ["./four//src/../a.rs", /does not guard "four\/a\.rs"/],
      ["five\\src\\", /does not guard "five\/src\/"/],
      ["/home/six/a.rs", /from the project's root/],
      ["../seven/a.rs", /from the project's root/],
    ],
    ([lease, says]) => [
      `the name ${lease}`,
      { tool: "acquire_lease", args: () => fresh({ lease }), says },
    ],
  ),
  ...each(["pages/[id].tsx", "https://example.com/?q=1", ".github/", "a..b"], (lease) => [
    `the name ${lease}`,
    { tool: "acquire_lease", args: () => fresh({ lease }), says: /You hold/, never: /WARNING/ },
  ]),
  "a pattern among a task's leases": {
    tool: "add_tasks",
    args: () => ({ queue: "patterns/", tasks: [{ id: "1", with: ["lib/a", "lib/*.c"] }] }),
    says: /"lib\/\*\.c" looks like a pattern/,
  },

  ...each(
    [
      ["completed", "lease_completed"],
      ["expired", "lease_expired"],
      ["revoked", "lease_revoked"],
      ["succeeded", "stale_token"],
    ].flatMap((ending) => ["claim_task", "claim_lease"].map((tool) => [tool, ...ending])),
    ([tool, how, code]) => [
      `${tool} with the secret of a grant that has ${how}`,
      {
        tool,
        async args() {
          const queue = await queueOf({ id: "1" }, { id: "2" });
          const args = fresh(
            tool === "claim_task" ? { queue } : { leases: [`${queue}1`, `${queue}2`] },
          );
          await ended(how, ok(tool, args));
          return args;
        },
        code,
        says: /Claim again with a new secret/,
        never: /stop|is done/i,
        obey: withNewSecret,
      },
    ],
  ),
  ...each(
    [
      ["released", "lease_released"],
      ["expired", "lease_expired"],
    ],
    ([how, code]) => [
      `an acquire with the secret of a grant that has ${how}`,
      {
        tool: "acquire_lease",
        async args() {
          const { lease, secret } = await ended(how);
          return { lease, holder: "a", secret };
        },
        code,
        says: /Call again with a new secret/,
        never: /token|stop/i,
        obey: withNewSecret,
      },
    ],
  ),
  "an acquire with another lease's secret": {
    tool: "acquire_lease",
    args: async () => ({ ...acquiring(), secret: (await acquire()).secret }),
    code: "secret_reused",
    says: /make a new one/,
    obey: withNewSecret,
  },
  "an acquire of a completed lease": {
    tool: "acquire_lease",
    args: async () => acquiring({ lease: (await ended("completed")).lease }),
    code: "lease_completed",
    says: /go on to other work/,
    never: /stop|new secret/i,
  },
  "an acquire whose if_token is stale": {
    tool: "acquire_lease",
    async args() {
      const { lease, token } = await ended("succeeded");
      return acquiring({ lease, if_token: token });
    },
    code: "stale_token",
    says: /without `if_token`/,
    obey: acquireAnew,
  },
  "another's lease": {
    tool: "acquire_lease",
    args: async () => acquiring({ lease: (await acquire({ holder: "b" })).lease }),
    code: "held",
    says: /send `wait_ms`[\s\S]*Do not start/,
    never: /takeover|resume/,
  },
  "another's lease, after a wait": {
    tool: "acquire_lease",
    args: async () => acquiring({ lease: (await acquire({ holder: "b" })).lease, wait_ms: 50 }),
    code: "held",
    says: /Call again with the same secret/,
  },
  "its own lease": {
    tool: "acquire_lease",
    async args() {
      const { lease, holder } = await acquire({ holder: unique("self") });
      return acquiring({ lease, holder });
    },
    code: "held",
    says: /call resume/,
    obey: (_, { holder }) => resumeAndRenew(holder),
  },
  "a name in its own directory": {
    tool: "acquire_lease",
    args: async () => acquiring({ lease: `${(await acquire({ lease: "own/" })).lease}a` }),
    code: "held",
    says: /Work under that one/,
    never: /takeover/,
  },
  "a takeover of another key's grant": {
    tool: "acquire_lease",
    args: async () => acquiring({ lease: (await root.acquire()).lease, takeover: true }),
    code: "held",
    says: /made with another key/,
    never: /resume/,
  },
  "a blocked task by its name": {
    tool: "acquire_lease",
    args: async () =>
      acquiring({ lease: `${await queueOf({ id: "1" }, { id: "2", after: ["1"] })}2` }),
    code: "not_ready",
    says: /is blocked[\s\S]*Do not start/,
  },

  ...each(
    [
      [undefined, /NOT finished.*with `wait_ms`/],
      [50, /NOT finished.*go on waiting/],
    ],
    ([wait_ms, says]) => [
      `a queue whose last task runs, with a wait of ${wait_ms ?? 0} ms`,
      {
        tool: "claim_task",
        args: async () =>
          fresh({ queue: queueName(await claim(await queueOf({ id: "1" }))), wait_ms }),
        code: "no_task",
        says,
        never: /stop/i,
      },
    ],
  ),
  ...each(
    [
      [{ result: {} }, /All its tasks are completed\. Stop/],
      [{ error: "no", final: true }, /Tell the user that some tasks failed/],
    ],
    ([outcome, says]) => [
      `a queue drained by one ${Object.keys(outcome)[0]}`,
      {
        tool: "claim_task",
        async args() {
          const queue = await queueOf({ id: "1" });
          await ok("finish_task", { ...presented(await claim(queue)), ...outcome });
          return fresh({ queue });
        },
        says,
        never: /call again/i,
      },
    ],
  ),
  "a misspelt queue": {
    tool: "claim_task",
    args: () => fresh({ queue: "misspelt/" }),
    says: /no tasks at all/,
    obey: () => ok("list_tasks", {}),
  },
  "a claim without a queue": {
    tool: "claim_task",
    args: fresh,
    code: "invalid_request",
    says: /`queue` is required/,
    never: /`leases`/,
  },

  "a write after expiry": {
    tool: "write_state",
    args: async () => writing(await ended("expired")),
    code: "lease_expired",
    says: /this token as `if_token`/,
    obey: (_, { lease, token }) => acquire({ lease, if_token: token }),
  },
  "a finish after expiry": {
    tool: "finish_task",
    args: async () => ({ ...presented(await ended("expired", task())), result: {} }),
    code: "lease_expired",
    says: /this token as `if_token`/,
    obey: async (tool, { lease, token }) =>
      ok(tool, { ...presented(await acquire({ lease, if_token: token })), result: {} }),
  },
  "a renewal of a shared grant after expiry": {
    tool: "renew_lease",
    args: async () => presented(await ended("expired", acquire({ mode: "shared" }))),
    code: "lease_expired",
    says: /for a shared grant with `mode`/,
    obey: (_, { lease }) => acquire({ lease, mode: "shared" }),
  },
  "a release after expiry": {
    tool: "release_lease",
    args: async () => presented(await ended("expired")),
    code: "lease_expired",
    says: /nothing left to release/,
    never: /acquire/i,
  },
  "a write after a successor": {
    tool: "write_state",
    args: async () => writing(await ended("succeeded")),
    code: "stale_token",
    says: /latest holder is "b"[\s\S]*Discard/,
    obey: acquireAnew,
  },
  "a write after a revoke": {
    tool: "write_state",
    args: async () => writing(await ended("revoked")),
    code: "lease_revoked",
    says: /Stop this work/,
    never: /acquire/i,
  },
  ...each(
    [
      ["completed", "lease_completed"],
      ["revoked", "lease_revoked"],
    ],
    ([how, code]) => [
      `a finish of a task that was ${how}`,
      {
        tool: "finish_task",
        args: async () => ({ ...presented(await ended(how, task())), result: {} }),
        code,
        says: /call claim_task with a new secret/,
        never: /stop/i,
        obey: claimNext,
      },
    ],
  ),
  "a renewal of several, of which one is gone": {
    tool: "renew_lease",
    async args() {
      const leases = [unique("file"), unique("file")];
      const { token, secret, grants } = await acquire({ lease: undefined, leases });
      await ended("revoked", grants[0]);
      return { leases, token, secret };
    },
    code: "lease_revoked",
    says: /Renew the others/,
    obey: (tool, args) => ok(tool, { ...args, leases: args.leases.slice(1) }),
  },
  "a write with a forgotten secret": {
    tool: "write_state",
    args: async () => writing({ ...(await acquire({ holder: "forgetful" })), secret: unique("s") }),
    code: "wrong_secret",
    says: /call resume/,
    obey: () => resumeAndRenew("forgetful"),
  },
  "a write under a shared grant": {
    tool: "write_state",
    args: async () => writing(await acquire({ mode: "shared" })),
    code: "lease_shared",
    says: /Release it.*acquire_lease without `mode`/,
    obey: (tool, args) => release(args).then(() => acquireAnew(tool, args)),
  },
  "a write with a used seq": {
    tool: "write_state",
    async args() {
      const args = writing(await acquire());
      await ok("write_state", args);
      return { ...args, set: { k: 2 } };
    },
    code: "seq_used",
    says: /"seq": 2/,
    obey: (tool, args, { next_seq }) => ok(tool, { ...args, seq: next_seq }),
  },
  "a finish with no outcome": {
    tool: "finish_task",
    args: async () => presented(await task()),
    code: "invalid_request",
    says: /`result` or `error` is required/,
    never: /`set`/,
  },
  "a failure of a lease that is no task": {
    tool: "finish_task",
    args: async () => ({ ...presented(await acquire()), error: "no" }),
    code: "not_found",
    says: /Call release_lease/,
    obey: (_, args) => release(args),
  },
  "a key that is not there": {
    tool: "read_state",
    args: () => ({ lease: "empty", key: "k" }),
    code: "not_found",
    says: /Leave out `key`/,
    obey: (tool, { lease }) => ok(tool, { lease }),
  },
  "a task that is not there": {
    tool: "list_tasks",
    args: () => ({ queue: "empty/", id: "1" }),
    code: "not_found",
    says: /Leave out `id`/,
    obey: (tool, { queue }) => ok(tool, { queue }),
  },
};

function each(items, row) {
  return Object.fromEntries(items.map(row));
}

const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);

for (const [name, { tool, args: prepare, code, says, never, obey }] of Object.entries(ROWS)) {
  test(`advice for ${name}`, async () => {
    const args = await prepare();
    const { content, structuredContent: answer } = await result(tool, args);
    assert.equal(answer.code, code, content[0].text);
    const words = [answer.detail, answer.advice].filter(Boolean).join("\n");
    assert.ok(
      code ? content[0].text.includes(words) : JSON.parse(content[0].text).advice === words,
    );
    assert.match(words, says);
    if (never) assert.doesNotMatch(words, never);

    const { required = [] } = offered.find((each) => each.name === tool).inputSchema;
    for (const added of matches(words, /(?:send|with|adding) `(takeover|wait_ms|if_token)/gi)) {
      assert.equal(args[added], undefined, `It asks for ${added}, which was sent: ${words}`);
    }
    for (const dropped of matches(words, /(?:leave out|again[^.]* without) `(\w+)`/gi)) {
      assert.ok(dropped in args && !required.includes(dropped), `${dropped} cannot go: ${words}`);
    }
    for (const named of matches(words, /call (\w+_\w+|resume)/gi)) {
      assert.ok(
        offered.some((each) => each.name === named),
        `No tool is named ${named}`,
      );
    }
    await obey?.(tool, args, answer);
  });
}

for (const [route, how] of [
  ...["expired", "released", "completed", "succeeded"].map((how) => ["revoke", how]),
  ["reopen", "succeeded"],
]) {
  test(`an operator's ${route} of a grant that has ${how} gets no worker's advice`, async () => {
    const { status, json } = await root.send("POST", `/v1/${route}`, presented(await ended(how)));
    assert.equal(status, 409);
    assert.doesNotMatch(json.detail, /stop|acquire|secret|discard/i);
  });
}
