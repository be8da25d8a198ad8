/**
 * Reaching the service through the proxy that the environment names. Node's `http.Agent` does the
 * tunnelling and reads `no_proxy`. Nothing is imported, so that the package bundles for a Worker.
 */
type Fetch = (url: string, init: RequestInit) => Promise<Response>;
export interface Route {
    fetch: Fetch;
    /** Where requests go, for messages. */
    route: string;
    /** The options of an `http.Agent` that takes the same way, if Node can. */
    agent?: {
        proxyEnv?: object;
    };
}
export declare function routeTo(url: URL): Route;
export {};
