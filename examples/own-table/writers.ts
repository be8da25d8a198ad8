// Two writers save one document through worker.mjs, whose address is in DOCUMENTS_URL.
import { Client, type Lease } from "fencepost";

const url = process.env.DOCUMENTS_URL;
if (!url) throw new Error("Set DOCUMENTS_URL to the address of worker.mjs.");

const save = async (lease: Lease, seq: number, text: string): Promise<void> => {
  const body = JSON.stringify({ name: lease.name, token: lease.token, seq, text });
  const answer = await (await fetch(url, { method: "POST", body })).json();
  console.log(`${text}: ${answer.saved ? "saved" : "refused"}, and the row holds ${answer.text}`);
};

const client = new Client();
const name = `examples/document-${crypto.randomUUID()}`;

const a = await client.lease(name, { holder: "a", ttlMs: 8000 });
await save(a, 1, "a-1");
a.detach(); // As if it had paused: its renewals stop.

await using b = await client.lease(name, { holder: "b" });
await save(a, 2, "a-2"); // The row has seen no higher token yet, but a's is no longer live.
await save(b, 1, "b-1");
await save(b, 2, "b-2");
await save(b, 1, "b-1"); // A delayed copy undoes nothing.
