/** What a handler threw, as text for a task's `last_error`. */
/** The service keeps this many bytes of a task's error. */
export declare const ERROR_LENGTH = 4096;
/** The error and its causes, each cut so that a long one does not crowd out the rest. */
export declare function describe(thrown: unknown): string;
