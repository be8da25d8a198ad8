/** What every call that presents a grant has in common. */

import { FENCED, FencedError, FencepostError, UnavailableError } from "./errors.js";
import type { Hold } from "./hold.js";

/** One call at a time under each grant, so that writes reach the service in the order of `seq`. */
export function inTurn<T>(holds: Hold[], work: () => Promise<T>): Promise<T> {
  const result = Promise.all(holds.map((hold) => hold.turn)).then(work);
  for (const hold of holds) hold.turn = result.catch(() => {});
  return result;
}

/** Sends nothing if one of the grants is over, and records each loss. */
export async function presenting<T>(holds: Hold[], work: () => Promise<T>): Promise<T> {
  for (const hold of holds) hold.ensureLive();
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof FencepostError) recordLosses(holds, cause);
    const lost = holds.find((hold) => hold.lost)?.lost;
    if (!(lost && cause instanceof UnavailableError)) throw cause;
    throw new FencedError(lost.code, lost.detail, { cause, mayHaveApplied: cause.mayHaveApplied });
  } finally {
    for (const hold of holds) hold.announce();
  }
}

function recordLosses(holds: Hold[], error: FencepostError): void {
  const lost = (error.problem.lost ?? []) as { lease: string; code: string }[];
  for (const hold of holds) {
    const { lease, code = "" } = lost.find((each) => each.lease === hold.grant.lease) ?? {};
    if (FENCED.has(code)) hold.lose(new FencedError(code, `"${lease}" had been lost.`));
    else if (lost.length === 0 && error instanceof FencedError) hold.lose(error);
  }
}
