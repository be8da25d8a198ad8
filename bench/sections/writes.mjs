// A guarded write of 256 bytes: Fencepost against its baselines.

import { barChart } from "../lib/chart.mjs";
import { Connection } from "../lib/connection.mjs";
import { column, drive, interleave, ratios, sum } from "../lib/load.mjs";
import { judge, number, spread, table } from "../lib/report.mjs";
import { acquire, freshName } from "../lib/servers.mjs";
import { baselineWriter, crowd, etcdWriter, fencepostWriter } from "../lib/writers.mjs";

/** @import { Round } from "../lib/load.mjs" */
/** @import { Findings, Run } from "../lib/report.mjs" */

const CLIENTS = 32;

/** @param {Run["servers"]} servers */
async function startContenders(servers) {
  const grouped = await servers.fencepost();
  const ungrouped = await servers.fencepost({ groupCommit: false });
  const bare = await servers.baseline("bare");
  const durable = await servers.baseline("durable-object");
  const empty = await servers.baseline("empty");
  const etcd = await servers.etcd();
  const grant = await acquire(new Connection(grouped), freshName("writer"));
  const acquirer = new Connection(grouped);
  const acquiring = () => acquire(acquirer, freshName("lock")).then(() => 1);
  const contenders = {
    Fencepost: await crowd(CLIENTS, () => fencepostWriter(grouped)),
    "Fencepost, all under one lease": await crowd(CLIENTS, () =>
      fencepostWriter(grouped, 1, grant),
    ),
    "Fencepost, no group commit": await crowd(CLIENTS, () => fencepostWriter(ungrouped)),
    "Bare Worker": await crowd(CLIENTS, () => baselineWriter(bare)),
    "Durable Object": await crowd(CLIENTS, () => baselineWriter(durable)),
    [`etcd ${etcd.version}`]: await crowd(CLIENTS, () => etcdWriter(etcd)),
    "Empty Worker, storing nothing": await crowd(CLIENTS, () => baselineWriter(empty)),
  };
  return { contenders, acquiring };
}

/**
 * @param {string} title
 * @param {string[]} names
 * @param {Round[][]} results
 */
const roundsTable = (title, names, results) =>
  table(
    [title, "Writes a second", "p50, ms", "p99, ms", "Refused", "Generator's CPU"],
    results.map((rounds, index) => [
      names[index],
      spread(column(rounds, "perSecond")),
      spread(column(rounds, "p50")),
      spread(column(rounds, "p99")),
      number(sum(column(rounds, "failed"))),
      `${Math.round(100 * Math.max(...column(rounds, "generatorLoad")))}% of a core`,
    ]),
  );

/**
 * @param {Run} run
 * @returns {Promise<Findings>}
 */
export async function measure({ quick, servers }) {
  const { contenders, acquiring } = await startContenders(servers);
  const names = Object.keys(contenders);
  const crowds = Object.values(contenders);
  const [rounds, ms] = quick ? [3, 500] : [7, 1200];
  // The crowds go first: they warm the compilers far sooner than one client would.
  const together = await interleave(
    crowds.map((clients) => () => drive(clients, ms)),
    rounds,
  );
  const [acquires, ...alone] = await interleave(
    [acquiring, ...crowds.map(([first]) => first)].map((client) => () => drive([client], ms * 0.6)),
    rounds,
  );

  const rates = together.map((rounds) => column(rounds, "perSecond"));
  const latencies = alone.map((rounds) => column(rounds, "p50"));
  const [ours, oneLease, , bare, durable, etcd] = rates;
  const crowded = `Writes a second, ${CLIENTS} clients, against`;
  const bars = (/** @type {number[][]} */ figures) =>
    figures.map((rounds, i) => ({
      label: names[i],
      rounds,
      ours: names[i].startsWith("Fencepost"),
    }));
  return {
    verdicts: [
      judge(
        "Write p50, 1 client, against the bare Worker",
        ratios(latencies[0], latencies[3]),
        "at most",
        1.3,
      ),
      judge(
        "Acquire p50, 1 client, against the bare Worker's write",
        ratios(column(acquires, "p50"), latencies[3]),
        "at most",
        1.8,
      ),
      judge(`${crowded} the bare Worker`, ratios(ours, bare), "at least", 2.5),
      judge("The same, all under one lease", ratios(oneLease, bare), "at least", 2),
      judge(`${crowded} the Durable Object`, ratios(ours, durable), "at least", 1.2),
      judge(`${crowded} etcd`, ratios(ours, etcd), "at least", 0.75),
    ],
    details: [
      roundsTable("1 client", names, alone),
      roundsTable(`${CLIENTS} clients`, names, together),
    ],
    chart: barChart([
      { title: `Guarded writes a second, ${CLIENTS} clients (more is better)`, bars: bars(rates) },
      {
        title: "Milliseconds a guarded write, 1 client, p50 (less is better)",
        bars: bars(latencies),
      },
    ]),
  };
}
