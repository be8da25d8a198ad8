/** Erasing the values under a prefix, in as many steps as that takes. */

import type { Erased } from "./answers.js";
import { call, post } from "./call.js";
import type { EraseOptions } from "./options.js";
import { partWay } from "./queues.js";
import type { Settings } from "./settings.js";

export async function erase(
  settings: Settings,
  prefix: string,
  options: EraseOptions,
): Promise<Erased> {
  const { olderThanMs, ...unknown } = options;
  // Read as no age at all, a slip such as a bare number would erase recent values too.
  if (typeof options !== "object" || Object.keys(unknown).length > 0) {
    throw new TypeError("Give the age as { olderThanMs }.");
  }
  const total = { changed: 0, kept: 0, more: false };
  let after: string | undefined;
  do {
    const outgoing = post("/v1/erase", { prefix, older_than_ms: olderThanMs, after });
    const { body } = await call<Erased>(settings, outgoing).catch((error) => {
      throw partWay(error, after === undefined ? 0 : 1);
    });
    total.changed += body.changed;
    total.kept += body.kept;
    after = body.next;
  } while (after !== undefined);
  return total;
}
