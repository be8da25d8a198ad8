// The headers by which relay.mjs speaks to worker.mjs.

/** Gives a request an id. */
export const REQUEST_ID = "x-relay-request";
/** Says that the caller of the request with this id has gone. */
export const HUNG_UP = "x-relay-hung-up";
