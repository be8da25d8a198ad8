/** What the service answers. Field names and units are those of the HTTP API. */
export {};
