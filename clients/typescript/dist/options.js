/** What callers pass. */
export {};
