// Events and watching.
import assert from "node:assert/strict";
import { eventually, fails } from "../stage.mjs";

const types = (events) => events.map((event) => event.type);

export const everywhere = {
  async "history comes in pages, or as the last few"(s) {
    await (await s.holder()).do("write", { set: { k: 1 }, then: "release" });
    const client = await s.client();
    const page = (fields) => client.do("events", { lease: s.name, ...fields });
    const first = await page({ limit: 2 });
    assert.deepEqual(types(first.events), ["acquired", "written"]);
    assert.deepEqual(types((await page({ after: first.next })).events), ["released"]);
    assert.deepEqual(types((await page({ last: 2 })).events), ["written", "released"]);
  },

  async "a watcher sees each event once and in order"(s) {
    const client = await s.client();
    const after = await client.do("cursor");
    const watching = client.do("watch", { prefix: s.name, after, count: 7 });
    const lease = await s.holder();
    for (let n = 1; n <= 5; n++) await lease.do("write", { set: { n } });
    await lease.do("release");
    assert.deepEqual(types(await watching), ["acquired", ...Array(5).fill("written"), "released"]);
  },
};

export const scripted = {
  async "a watch from now does not miss what happens while its answer is lost"(s) {
    s.proxy.rule({ action: "drop_answer", path: "/v1/events", skip: 1 });
    const watching = (await s.client()).do("watch", { lease: s.name, after: "now", count: 1 });
    await eventually(() => s.sent("/v1/events").length >= 2);
    await s.rival();
    assert.deepEqual(types(await watching), ["acquired"]);
  },

  async "a watch ends with an error when its cursor is gone"(s) {
    const client = await s.client();
    const after = await client.do("cursor");
    s.answer("/v1/events", 410, "cursor_gone");
    await fails(client.do("watch", { lease: s.name, after, count: 1 }), "refused", "cursor_gone");
  },
};
