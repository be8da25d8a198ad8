/** Which proxy the environment selects for an address. The rule is the same in every client. */
import { type Fetch } from "./tunnel.js";
/** How to send requests to `url`, and where they go, for messages. */
export declare function routeTo(url: URL): {
    fetch: Fetch;
    route: string;
};
