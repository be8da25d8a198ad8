// Git's hooks beside the real pre-commit and the real husky, installed in every order.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { project } from "./project.mjs";

const CONFIG = {
  repos: [
    {
      repo: "local",
      hooks: [{ id: "own", name: "own", language: "system", entry: "sh -c 'echo >> ~/ran'" }],
    },
  ],
};
const HUSKY = path.join(import.meta.dirname, "node_modules/husky/bin.js");
const MANAGERS = {
  "pre-commit": {
    prepare: `cat > .pre-commit-config.yaml <<'END'\n${JSON.stringify(CONFIG)}\nEND`,
    install: `${process.env.PRE_COMMIT} install -t pre-commit -t pre-push`,
  },
  husky: {
    prepare: "mkdir .husky; echo 'echo >> ~/ran' > .husky/pre-commit",
    install: `node ${HUSKY}`,
  },
};
const commit = (file) => `echo more >> src/${file}; git commit -qm More src/${file}`;

for (const [name, { prepare, install }] of Object.entries(MANAGERS)) {
  for (const order of ["us them", "them us", "us them us", "them us them", "them us them us"]) {
    test(`${name}, in the order: ${order}`, async (t) => {
      const p = await project(t, { install: false });
      await p.sh("one", `${prepare}\ngit add .; git commit -qm Hooks`);
      for (const who of order.split(" ")) {
        await p.sh("one", who === "us" ? "fencepost repo install" : install);
      }
      assert.match(await p.sh("one", "fencepost repo doctor"), /one +git +in place/);
      await p.sh("two", "fencepost repo reserve src/held.txt --holder other");
      await p.sh("one", `${commit("free.txt")}; test "$(wc -l < ~/ran)" = 1; git push -q`);
      assert.match(await p.sh("one", commit("held.txt"), 1), /is held by other/);
      const push = `${commit("held.txt")} --no-verify; git push -q`;
      assert.match(await p.sh("one", push, 1), /is held by other/);

      await p.sh("one", `fencepost repo uninstall; rm ~/ran; ${commit("held.txt")}; test -e ~/ran`);
      assert.equal(await p.sh("one", "git status --porcelain"), "");
      await p.sh("one", "! grep -rs fencepost .git/hooks* .husky");
    });
  }
}

test("husky, new to the project after the install, does not take an agent's hooks away", async (t) => {
  const p = await project(t);
  await p.sh("one", `node ${HUSKY}; fencepost repo reserve src/held.txt --holder other`);
  assert.match(await p.sh("one", "fencepost repo doctor"), /one +git +missing/);
  for (const worktree of ["one", "two"]) {
    await p.agent("claude", worktree, async function* (tools) {
      yield tools.shell(commit("held.txt"));
    });
    assert.equal(await p.sh(worktree, "git log --format=%s"), "Start\n");
  }
});
