// The quick tests send the events in clients/rust/tests/cli/repo/events. This holds those to what
// the hosts really send, and with RECORD=1 writes them anew.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { HOSTS } from "./hosts.mjs";
import { project } from "./project.mjs";

const SECRET = "the-grants-made-up-secret";

/** The names and types in a value. */
function shape(value) {
  if (value === null || typeof value !== "object") return typeof value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, shape(inner)]));
}

for (const host of Object.keys(HOSTS)) {
  test(`${host}: its events have the shapes that the quick tests use`, async (t) => {
    const p = await project(t);
    const file = p.at("one/src/held.txt");
    async function* script(tools) {
      yield tools.read(file);
      yield tools.edit(file, "start", "changed");
      yield tools.write(p.at("one/new.txt"), "new\n");
      yield tools.shell("true");
      yield tools.shell("exit 3");
      yield tools.acquire({ lease: "the-lease", holder: host, secret: SECRET + host });
      if (host !== "claude") return;
      const input = { description: "Rest", prompt: "Rest.", run_in_background: false };
      yield { name: "Agent", input };
      yield;
    }
    await p.agent(host, "one", script, { mcp: true });
    const [{ token }] = JSON.parse(await p.sh(".", "fencepost holders the-lease --json")).holders;
    await p.sh(".", `fencepost release the-lease --token ${token} --secret ${SECRET}${host}`);

    const lines = p
      .read("home/events")
      .replaceAll(p.top, "/top")
      .replace(new RegExp(`[\\w-]*${p.name}`, "gi"), "top")
      .replaceAll(SECRET + host, SECRET)
      .replaceAll(token, "1111111111111111");
    const seen = {};
    for (const event of lines.trim().split("\n").map(JSON.parse)) {
      if (event.tool_name === "Agent") continue;
      seen[`${event.hook_event_name} ${event.tool_name ?? ""}`.trim()] ??= event;
    }
    const fixture = `clients/rust/tests/cli/repo/events/${host}.jsonl`;
    const text = Object.values(seen).map((event) => `${JSON.stringify(event)}\n`);
    if (process.env.RECORD) fs.writeFileSync(fixture, text.join(""));
    const kept = fs.readFileSync(fixture, "utf8").trim().split("\n").map(JSON.parse);
    assert.deepEqual(shape(Object.values(seen)), shape(kept));
  });
}
