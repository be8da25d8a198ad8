// A worker that stores rising offsets: `worker.mjs GROUP COUNT TTL NAME`.
import { setTimeout } from "node:timers/promises";
import { Client, FencedError, sharePartitions } from "fencepost";

const [group, count, ttl, holder] = process.argv.slice(2);
const ttlMs = ttl * 1000;

async function consume(_number, lease, signal) {
  let offset = (await lease.get("offset"))?.value ?? 0;
  while (!signal.aborted) {
    offset++;
    await lease.write({ offset, [`log/${lease.token}/${`${offset}`.padStart(6, 0)}`]: offset });
    await setTimeout(ttlMs / 2, null, { signal }).catch(() => {});
  }
  await lease.write({ [`stopped/${lease.token}`]: offset });
}

await sharePartitions(new Client({ holder }), group, Number(count), consume, {
  ttlMs,
  onError: (error) => error instanceof FencedError || console.error(error),
});
