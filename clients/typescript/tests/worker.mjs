// A Worker that uses the client. Each request names a case, and is answered with what that returns.
import { Client } from "fencepost";

// Made while the Worker starts and shared by all requests, as an application would have it. The
// service's address is known only once it runs, so requests are pointed there on their way out.
const PLACEHOLDER = "http://127.0.0.1/service";
let service;
const client = new Client({
  url: PLACEHOLDER,
  key: "replaced",
  fetch(url, init) {
    const headers = { ...init.headers, authorization: `Bearer ${service.FENCEPOST_KEY}` };
    return fetch(url.replace(PLACEHOLDER, service.FENCEPOST_URL), { ...init, headers });
  },
});

async function loss({ signal }) {
  await new Promise((resolve) => signal.addEventListener("abort", resolve));
  return signal.reason.code;
}

const CASES = {
  async count({ name }) {
    await using lease = await new Client({ env: service }).lease(name);
    const count = ((await lease.get("count"))?.value ?? 2n ** 64n) + 1n;
    await lease.write({ count });
    return `${count}`;
  },

  async holdUntilLost({ name, ttlMs }) {
    await using lease = await client.lease(name, { ttlMs });
    return await loss(lease);
  },

  async forget({ name, ttlMs }) {
    return (await client.lease(name, { ttlMs })).token;
  },

  async holdUnreachable({ name, ttlMs }) {
    // A slow grant is confirmed by a renewal, which must still get through.
    let granted = false;
    const cutOff = (url, init) =>
      granted && url.endsWith("/renew") ? new Promise(() => {}) : fetch(url, init);
    await using set = await new Client({ env: service, fetch: cutOff }).leaseAll([name], { ttlMs });
    granted = true;
    return await loss(set);
  },
};

export default {
  async fetch(request) {
    const { run, env, ...args } = await request.json();
    service = env;
    return Response.json(await CASES[run](args));
  },
};
