/**
 * Requests on Node's `http`, through a proxy's CONNECT tunnel or directly. Node's `fetch` takes no
 * proxy for one client. Nothing is imported, so that the package still bundles for a Worker.
 */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;
export interface NodeProcess {
    env: Record<string, string | undefined>;
    execArgv: string[];
    getBuiltinModule?: (name: string) => unknown;
}
export declare function nodeFetch(node: NodeProcess, service: URL, proxy?: URL): Fetch;
