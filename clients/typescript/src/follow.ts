/** Following one key: read it, wait for an event that names it, and read it again. */

import type { Entry, EventPage } from "./answers.js";
import { call, get, poll } from "./call.js";
import { RefusedError } from "./errors.js";
import { isMissing, withRaw } from "./reads.js";
import type { Settings } from "./settings.js";
import { breathe, now } from "./time.js";
import { MAX_PAGE } from "./wire.js";

interface Followed {
  lease: string;
  key: string;
  signal: AbortSignal | undefined;
}

export async function* follow<Value>(
  settings: Settings,
  followed: Followed,
): AsyncGenerator<Entry<Value> | undefined> {
  let shown: string | undefined;
  for (let until = 0; ; until = Infinity) {
    const { entry, cursor } = await read<Value>(settings, followed, until);
    const version = `${entry?.token} ${entry?.seq}`;
    if (version !== shown) yield entry;
    shown = version;
    await change(settings, followed, cursor);
  }
}

async function read<Value>(settings: Settings, { lease, key, signal }: Followed, until: number) {
  const outgoing = { ...get("/v1/state", { lease, key }), signal };
  try {
    const patience = { until, overloadedUntil: Infinity };
    const entry = withRaw(await call<Entry<Value>>(settings, outgoing, patience));
    return { entry, cursor: entry.cursor };
  } catch (error) {
    if (isMissing(error)) return { cursor: String(error.problem.cursor) };
    throw error;
  }
}

/** Returns when the key may have changed since the cursor `after`. */
async function change(settings: Settings, { lease, key, signal }: Followed, after: string) {
  const asking = (wait_ms: number) => get("/v1/events", { lease, after, limit: MAX_PAGE, wait_ms });
  for (;;) {
    const started = now();
    try {
      const { body } = await poll<EventPage>(settings, asking, { until: Infinity, signal });
      if (body.events.some((event) => event.keys?.includes(key.normalize()))) return;
      if (body.events.length === 0) await breathe(started, signal);
      after = body.next;
    } catch (error) {
      if (!(error instanceof RefusedError && error.code === "cursor_gone")) throw error;
      return breathe(started, signal);
    }
  }
}
