// Counts its own runs under a lease. Needs FENCEPOST_URL and FENCEPOST_KEY.
import { Client } from "fencepost";

const client = new Client();
await using lease = await client.lease("examples/typescript");
const runs = ((await lease.get<number>("runs"))?.value ?? 0) + 1;
await lease.write({ runs });
console.log(`run ${runs}, under token ${lease.token}`);
