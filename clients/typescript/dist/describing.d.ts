/** What a handler threw, as text for a task's `last_error`. */
/** The error and its causes, each cut so that a long one does not crowd out the rest. */
export declare function describe(thrown: unknown): string;
