/** How long the service may be asked to hold a call, given what a gateway has let through. */

import { now } from "./time.js";
import { MAX_WAIT_MS } from "./wire.js";

const SHORTEST_MS = 500;
/** A limit is kept for this many calls' time. One dropped connection then does not cost all day. */
const CALLS_REMEMBERED = 100;

export class Gateway {
  #limitMs = MAX_WAIT_MS;
  #limitEnds = 0;

  get longestWaitMs(): number {
    return now() < this.#limitEnds ? this.#limitMs : MAX_WAIT_MS;
  }

  /** Notes that a held call was ended after `ms`, and not by the service. */
  cutAfter(ms: number): void {
    this.#limitMs = Math.max((Math.min(ms, this.longestWaitMs) * 2) / 3, SHORTEST_MS);
    this.#limitEnds = now() + this.#limitMs * CALLS_REMEMBERED;
  }
}
