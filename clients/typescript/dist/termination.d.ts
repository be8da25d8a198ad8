/** SIGTERM and Ctrl-C, which would otherwise end the process with its handlers half done. */
/**
 * Runs a worker. A signal that the program does not listen for stops every worker, and takes its
 * usual effect when the last has finished. A second signal takes effect at once.
 */
export declare function beforeTermination<T>(stop: AbortController, work: () => Promise<T>): Promise<T>;
