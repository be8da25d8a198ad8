/// <reference lib="esnext.disposable" />

/** A local server with an empty database. It can be passed to the client's constructor. */
export interface Server extends AsyncDisposable {
  url: string;
  /** The root key. */
  key: string;
  /** Stops the server and deletes its database. */
  stop(): Promise<void>;
}

/**
 * Starts a server on a free port. It stops when `test` ends, if that is given, and at the latest
 * when this process does.
 */
export function startServer(test?: { after(hook: () => Promise<void>): void }): Promise<Server>;
