/** A request to the service, and its answer. */
export {};
