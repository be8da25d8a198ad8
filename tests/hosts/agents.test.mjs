// The hooks, as Claude Code, Codex and Gemini CLI really run them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTS } from "./hosts.mjs";
import { project } from "./project.mjs";

const HOUR = 3_600_000;
const RESERVE = "fencepost repo reserve src/held.txt --holder person";
const RIVALS = { claude: "codex", codex: "gemini", gemini: "claude" };

/** Reads a file and changes one line. Gives what the model is told of the edit. */
async function* change(tools, file, before, after) {
  yield tools.read(file);
  return yield tools.edit(file, before, after);
}

for (const host of Object.keys(HOSTS)) {
  test(`${host}: a held file is refused, in a subdirectory too`, async (t) => {
    const p = await project(t);
    await p.sh("one", RESERVE);
    for (const directory of ["two", "two/src"]) {
      await p.agent(host, directory, async function* (tools, briefing) {
        assert.equal(briefing.match(/fencepost git land/g)?.length, 1);
        const told = yield* change(tools, p.at("two/src/held.txt"), "start", "mine");
        assert.match(told, /src\/held.txt is held by person/);
      });
    }
    assert.equal(p.read("two/src/held.txt"), "start\n");
    const { hooks } = JSON.parse(await p.sh("one", "fencepost repo doctor --json"));
    const row = hooks.find((it) => it.host === host && it.worktree === p.at("two"));
    assert.ok(row.state === "in place" && row.last_ran_at > 0, JSON.stringify(row));
  });

  test(`${host}: a write over what another changed since it was read is refused`, async (t) => {
    const p = await project(t);
    const file = p.at("one/src/held.txt");
    await p.agent(host, "one", async function* (tools) {
      yield tools.read(file);
      await p.agent(RIVALS[host], "one", (theirs) => change(theirs, file, "start", "theirs"));
      assert.match(yield tools.write(file, "mine\n"), /Read (the file|it) again/);
      assert.equal(p.read("one/src/held.txt"), "theirs\n");
      yield* change(tools, file, "theirs", "both");
      yield tools.edit(file, "both", "last");
    });
    assert.equal(p.read("one/src/held.txt"), "last\n");
  });

  test(`${host}: a hold outlives its session, and ends when the next agent lands`, async (t) => {
    const p = await project(t);
    await p.agent(host, "one", async function* (tools) {
      yield* change(tools, p.at("one/src/held.txt"), "start", "first");
      yield tools.shell("git commit -qam First");
    });
    const [hold] = await p.holds();
    assert.ok(hold.remaining_ms > 23 * HOUR);
    const file = p.at("two/src/held.txt");
    await p.agent(RIVALS[host], "two", async function* (tools) {
      assert.match(yield* change(tools, file, "start", "second"), /is held by/);
      await p.agent(host, "one", async function* (next) {
        assert.match(yield next.shell("fencepost git land"), /Released src\/held.txt/);
      });
      assert.match(yield tools.edit(file, "start", "second"), /is behind main/);
      yield tools.shell("git pull --rebase origin main");
      yield* change(tools, file, "first", "second");
      yield tools.shell("git commit -qam Second && fencepost git land");
    });
    assert.equal(await p.sh("one", "git log --format=%s origin/main"), "Second\nFirst\nStart\n");
    assert.deepEqual(await p.holds(), []);
  });

  test(`${host}: a shell's edits are noticed, and a held file cannot be pushed`, async (t) => {
    const p = await project(t);
    await p.sh("one", RESERVE);
    await p.agent(host, "two", async function* (tools) {
      const told = yield tools.shell("sed -i s/start/mine/ src/held.txt src/free.txt; false");
      assert.match(told, /src\/held.txt is held by person.*changed during your last tool call/);
      yield tools.shell("git commit --no-verify -qam Mine");
      let refusal = yield tools.shell("git push origin HEAD:main");
      if (host === "gemini") {
        const [push] = /git -c core.hooksPath=\S+ push/.exec(refusal);
        refusal = yield tools.shell(`${push} origin HEAD:main`);
      }
      assert.match(refusal, /src\/held.txt is held by person/);
      assert.match(yield tools.shell("fencepost git land"), /src\/held.txt is held by person/);
    });
    const holders = (await p.holds()).map((it) => `${it.path} ${it.holder.split("-")[0]}`);
    assert.deepEqual(holders, [`src/free.txt ${host}`, "src/held.txt person"]);
    assert.equal(await p.sh("one", "git log --format=%s origin/main"), "Start\n");
  });

  test(`${host}: a lease that it takes through MCP is its own`, async (t) => {
    const p = await project(t);
    const lease = `repos/${p.name}/files/src/held.txt`;
    async function* script(tools) {
      yield tools.acquire({ lease, holder: "reviewer-2", secret: `${p.name}-made-up-secret` });
      assert.equal((await p.holds())[0]?.holder, "reviewer-2");
      yield* change(tools, p.at("one/src/held.txt"), "start", "mine");
    }
    await p.agent(host, "one", script, { mcp: true });
    assert.equal(p.read("one/src/held.txt"), "mine\n");
  });
}

test("claude: a subagent's hold passes to its parent", async (t) => {
  const p = await project(t);
  await p.agent("claude", "one", async function* (tools) {
    const input = { description: "Edit", prompt: "Edit.", run_in_background: false };
    yield { name: "Agent", input };
    yield* change(tools, p.at("one/src/held.txt"), "start", "mine");
    assert.match((await p.holds())[0].holder, /subagent/);
    yield;
    assert.match((await p.holds())[0].holder, /^claude-[^/]+$/);
  });
});

test("gemini: every path that its tools correct leads to the same lease", async (t) => {
  const p = await project(t);
  await p.sh("one", RESERVE);
  await p.agent("gemini", "two", async function* (tools) {
    const spellings = ["@src/held.txt", "@/src/held.txt", "src/h%65ld.txt", "src/h%2565ld.txt"];
    for (const file of ["held.txt", "rc/held.txt", "@held.txt", ...spellings]) {
      assert.match(yield tools.edit(file, "start", "mine"), /is held by person/, file);
    }
    for (const file of [...spellings, p.at("two/src/h%65ld.txt")]) {
      assert.match(yield tools.write(file, "mine"), /is held by person/, file);
    }
  });
  assert.equal(await p.sh("two", "git status --porcelain"), "");
});

test("codex: the hooks run in each bare layout", async (t) => {
  const p = await project(t);
  await p.sh("one", RESERVE);
  const layouts = {
    beside: "git clone -q --bare ../$NAME.git app.git; git -C app.git worktree add -q ../work",
    hidden: "git clone -q --bare ../$NAME.git .git; git worktree add -q work",
    linked: `git clone -q --bare ../$NAME.git .bare; echo gitdir: ./.bare > .git
      git worktree add -q work`,
  };
  for (const [name, make] of Object.entries(layouts)) {
    await p.sh(".", `mkdir ${name}; cd ${name}; ${make}; cd work; fencepost repo install`);
    await p.agent("codex", `${name}/work`, async function* (tools) {
      assert.match(yield tools.edit("src/held.txt", "start", "mine"), /is held by person/, name);
    });
  }
});

test("codex: doctor says when it would skip the hooks", async (t) => {
  const p = await project(t);
  for (const [trusted, row] of [
    [false, /one +codex +not trusted +never/],
    [true, /one +codex +in place +\d/],
  ]) {
    await p.agent("codex", "one", async function* () {}, { trusted });
    assert.match(await p.sh("one", "fencepost repo doctor"), row);
  }
});

test("codex: in its sandbox, holds are taken, and commands say how to get out", async (t) => {
  const p = await project(t);
  const options = { sandbox: "workspace-write" };
  await p.agent(
    "codex",
    "one",
    async function* (tools, briefing) {
      assert.match(briefing, /ask for approval to run them outside it/);
      yield tools.edit("src/held.txt", "start", "mine");
      yield tools.shell("echo more >> src/free.txt");
      assert.match(yield tools.shell("fencepost git land"), /sandbox has no network/);
    },
    options,
  );
  assert.equal((await p.holds()).length, 2);

  // The rule that the guide gives.
  const rule = `prefix_rule(pattern = ["fencepost", "git", "land"], decision = "allow")`;
  await p.sh("one", `mkdir -p ~/.codex/rules; echo '${rule}' > ~/.codex/rules/fencepost.rules`);
  await p.sh("one", "git commit -qam Mine");
  await p.agent(
    "codex",
    "one",
    async function* (tools) {
      assert.match(yield tools.shell("fencepost git land"), /Pushed/);
    },
    options,
  );
  assert.deepEqual(await p.holds(), []);
});

test("codex: tools that its newer models call from a script are hooked too", async (t) => {
  const p = await project(t);
  await p.sh("one", RESERVE);
  const scripted = ({ name, input }) => ({
    name: "exec",
    input: `text(await tools.${name}(${JSON.stringify(input)}))`,
  });
  async function* script(tools) {
    const edit = tools.edit("src/held.txt", "start", "mine");
    assert.match(yield scripted(edit), /is held by person/);
    const shell = tools.shell("echo more >> src/held.txt");
    assert.match(yield scripted(shell), /changed during your last tool call/);
  }
  await p.agent("codex", "two", script, { model: "gpt-6.2-sol" });
});
