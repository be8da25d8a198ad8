import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { draining } from "../lib/backlog.mjs";
import { parseAnswer } from "../lib/connection.mjs";
import { drive, interleave, quantile, times } from "../lib/load.mjs";
import { fillBlock, judge } from "../lib/report.mjs";

const FRAMED = {
  sized: "HTTP/1.1 409 Conflict\r\nContent-Length: 7\r\n\r\nabc\r\nde",
  chunked:
    "HTTP/1.1 409 Conflict\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n5\r\nc\r\nde\r\n0\r\n\r\n",
};

for (const [framing, bytes] of Object.entries(FRAMED)) {
  test(`a ${framing} answer is read only when its last byte has come`, () => {
    for (let end = 0; end < bytes.length; end++)
      assert.equal(parseAnswer(bytes.slice(0, end)), undefined);
    assert.deepEqual(parseAnswer(bytes), { status: 409, text: "abc\r\nde" });
  });
}

test("quantiles are nearest ranks in numeric order", () => {
  const numbers = times(100, (index) => 100 - index);
  assert.deepEqual([quantile(numbers, 0.5), quantile(numbers, 0.99)], [50, 99]);
});

test("a round that empties the queue is played again with more tasks", async () => {
  let [stock, rounds] = [0, 0];
  const backlog = {
    add: async (count) => (stock += count),
    settle: async () => rounds++,
    // The first round takes all that there is, and a later one a single task.
    worker: () => async () => {
      const taken = rounds === 1 ? stock : Number(stock === 2000);
      stock -= taken;
      return taken;
    },
  };
  await draining(backlog, { workers: 1, atOnce: 1, stock: 1000, ms: 200 })();
  assert.deepEqual([rounds, stock], [2, 1999]);
});

test("a round of nothing but refusals is an error, not a rate", async () => {
  await assert.rejects(drive([async () => 0], 5), /were refused/);
});

test("trials warm up unrecorded, then take turns going first", async () => {
  let turn = 0;
  const next = async () => turn++;
  assert.deepEqual(await interleave([next, next], 2), [
    [2, 5],
    [3, 4],
  ]);
});

test("a target is judged by the median round, not the best", () => {
  const { figure, met } = judge("speed", [1.5, 2.5, 1.9], "at least", 2);
  assert.deepEqual({ figure, met }, { figure: "1.9× (1.5–2.5)", met: false });
});

test("saving replaces one block and leaves the rest of the page", () => {
  const page = (text) => `before <!-- bench:a -->\n\n${text}\n\n<!-- /bench:a --> after`;
  assert.equal(fillBlock(page("old"), "a", "$& new"), page("$& new"));
});

test("the docs have a block for every section", () => {
  const read = (page) => readFileSync(new URL(`../../${page}`, import.meta.url), "utf8");
  const page = read("docs/reference/performance.md") + read("docs/internals/benchmark.md");
  const sections = readdirSync(new URL("../sections", import.meta.url));
  for (const name of ["machine", ...sections.map((file) => file.replace(".mjs", ""))]) {
    assert.match(fillBlock(page, name, "FILLED"), /FILLED/);
  }
});
