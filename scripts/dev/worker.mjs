// The entry under `npm start`, never deployed: the built Worker, told of hang-ups by relay.mjs.

import Worker from "#worker";
import { HUNG_UP, REQUEST_ID } from "./headers.mjs";

export * from "#worker";

/** @type {Map<string, (value?: unknown) => void>} */
const inFlight = new Map();

export default class extends Worker {
  /** @param {Request} request */
  async fetch(request) {
    const gone = request.headers.get(HUNG_UP);
    if (gone) {
      inFlight.get(gone)?.();
      return new Response(null, { status: 204 });
    }
    const id = request.headers.get(REQUEST_ID);
    if (!id) return super.fetch(request);

    // A controller belongs to the request that made it, and a promise resumes in that request.
    const controller = new AbortController();
    new Promise((hangUp) => inFlight.set(id, hangUp)).then(() => controller.abort());
    try {
      return await super.fetch(new Request(request, { signal: controller.signal }));
    } finally {
      inFlight.delete(id);
    }
  }
}
