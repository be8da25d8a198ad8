// The proxy that the environment names.
import assert from "node:assert/strict";
import { startForwardProxy } from "../../../tests/server/proxy-forward.mjs";
import { fails } from "../stage.mjs";

const UNSET = { http_proxy: "", https_proxy: "", all_proxy: "", no_proxy: "" };

/** A driver whose environment is `variables(proxy's URL)`. */
async function behindProxy(s, variables) {
  const proxy = await startForwardProxy(s.server.url);
  s.cleanUps.push(proxy.stop);
  s.isolate({ ...UNSET, ...variables(`http://ada:p%40ss@${proxy.host}`) });
  return proxy;
}

/** The test server, at an address that reaches it and does not count as loopback. */
const remote = (s) => s.server.url.replace("127.0.0.1", "0.0.0.0");

export const direct = {
  async "a proxy is never used for loopback, and is for other addresses"(s) {
    const variables = (url) => ({ http_proxy: url, NODE_USE_ENV_PROXY: "1" });
    const proxy = await behindProxy(s, variables);
    await s.holder();
    assert.deepEqual(proxy.logins, []);
    const lease = await s.holder({ name: `${s.name}-far` }, { url: remote(s) });
    await lease.do("write", { set: { k: 1 } });
    assert.equal(proxy.logins[0], `Basic ${btoa("ada:p@ss")}`);
  },

  async "the proxy for HTTPS is not used for HTTP"(s) {
    const proxy = await behindProxy(s, (url) => ({ https_proxy: url }));
    await s.holder({}, { url: remote(s) });
    assert.deepEqual(proxy.logins, []);
  },

  async "no_proxy names the hosts to reach directly"(s) {
    const proxy = await behindProxy(s, (url) => ({ all_proxy: url, no_proxy: "other, 0.0.0.0" }));
    await s.holder({}, { url: remote(s) });
    assert.deepEqual(proxy.logins, []);
  },

  async "an error names the proxy, without its password"(s) {
    const proxy = await behindProxy(s, (url) => ({ all_proxy: url }));
    proxy.stop();
    const detail = new RegExp(`^(?!.*ada:).* through the proxy ${proxy.host}`);
    const holder = s.holder({}, { url: remote(s), retry_for_ms: 0 });
    await fails(holder, "unavailable", "unavailable", { detail, may_have_applied: false });
  },
};
