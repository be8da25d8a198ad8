// What a scenario is given: the client under test, its proxy, and the server seen without either.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";

export class Stage {
  /** A lease name that no other scenario uses. */
  name = `scenario-${randomUUID()}`;
  queue = `${this.name}-queue/`;
  /** The handles of the leases that this scenario acquired. */
  handles = [];
  /** Functions that undo what this scenario set up. */
  cleanUps = [];

  constructor(driver, server, proxy) {
    Object.assign(this, { driver, server, proxy });
  }

  async clear() {
    await this.driver.abandon(this.handles);
    await this.proxy?.stop();
    for (const cleanUp of this.cleanUps) cleanUp();
  }

  /** Gives this scenario a driver process of its own. Call it before making a client. */
  isolate(env = {}) {
    const driver = this.driver.another(env);
    this.cleanUps.push(() => driver.stop());
    this.driver = driver;
  }

  /** A new client, behind the proxy if there is one. */
  async client(options = {}) {
    const as = randomUUID();
    await this.driver.call({ op: "connect", as, url: this.proxy?.url, ...options });
    return new Remote(this, as);
  }

  /** A new client that holds `name`. */
  async holder(options = {}, clientOptions = {}) {
    return (await this.client(clientOptions)).open("lease", { name: this.name, ...options });
  }

  /** Asks the server directly, with the root key: GET with a query, or POST with a body. */
  async ask(method, path, fields) {
    const query = method === "GET" ? `?${new URLSearchParams(fields)}` : "";
    const response = await fetch(this.server.url + path + query, {
      method,
      headers: { authorization: `Bearer ${this.server.key}`, connection: "close" },
      body: method === "GET" ? undefined : JSON.stringify(fields),
    });
    const answer = await response.json();
    // Another scenario's large requests can make the server turn this one away for a moment.
    return response.status === 429
      ? setTimeout(500).then(() => this.ask(method, path, fields))
      : answer;
  }

  info(lease = this.name) {
    return this.ask("GET", "/v1/lease", { lease });
  }

  async stored(key, lease = this.name) {
    return (await this.ask("GET", "/v1/state", { lease, key })).value;
  }

  /** Adds tasks to `queue` without the client under test. */
  async enqueue(tasks) {
    const answer = await this.ask("POST", "/v1/tasks", { queue: this.queue, tasks });
    assert.equal(answer.added, tasks.length, answer.detail);
  }

  async task(id) {
    return (await this.ask("GET", "/v1/tasks", { queue: this.queue, id, key: "result" })).tasks[0];
  }

  async eventTypes() {
    const { events } = await this.ask("GET", "/v1/events", { lease: this.name });
    return events.map((event) => event.type);
  }

  revoke({ name, token }) {
    return this.ask("POST", "/v1/revoke", { lease: name, token });
  }

  /** Acquires `name` without the client under test. */
  rival(fields = {}) {
    return this.ask("POST", "/v1/acquire", { lease: this.name, holder: "rival", ...fields });
  }

  /** Waits until the grant has lived longer than `ttl` milliseconds. */
  outlives(ttl) {
    return eventually(async () => {
      const { status, acquired_at, expires_at, remaining_ms } = await this.info();
      assert.equal(status, "held");
      return expires_at - remaining_ms > acquired_at + ttl;
    });
  }

  /** Waits until a renewal gets through after the `refusals` that the proxy gives, all in time. */
  renewedAfter(refusals, lease) {
    return eventually(async () => {
      const sent = this.sent("/v1/renew");
      const last = sent.filter((entry) => entry.action === "answer")[refusals - 1];
      assert.equal((await lease.do("status")).lost, null);
      return last && sent.slice(sent.indexOf(last)).some((entry) => entry.status === 200);
    });
  }

  becomes(status, lease = this.name) {
    return eventually(async () => (await this.info(lease)).status === status);
  }

  queued(waiters) {
    return eventually(async () => (await this.info()).waiters === waiters);
  }

  /** What the proxy has seen for one path, with each body also parsed as `json`. */
  sent(path) {
    const entries = this.proxy.log().filter((entry) => entry.path.split("?")[0] === path);
    return entries.map((entry) => ({ ...entry, json: JSON.parse(entry.body || "null") }));
  }

  /** Waits until the proxy has seen `count` requests for a path. */
  asked(path, count) {
    return eventually(() => this.sent(path).length >= count);
  }

  /** Makes the proxy answer in the server's place. */
  answer(path, status, code, { headers, times, ...extras } = {}) {
    const body = { status, code, detail: "From the proxy.", ...extras };
    const problem = { "content-type": "application/problem+json", ...headers };
    const rule = { action: "answer", path, status, headers: problem, body };
    this.proxy.rule(times === undefined ? rule : { ...rule, times });
  }
}

/** A client, lease or set of leases inside the driver. */
class Remote {
  constructor(stage, handle) {
    Object.assign(this, { stage, handle });
  }

  do(op, fields = {}) {
    return this.stage.driver.call({ op, on: this.handle, ...fields });
  }

  /** Does an operation that acquires, and gives what was acquired. */
  async open(op, fields) {
    const as = randomUUID();
    const result = await this.do(op, { as, ...fields });
    const names = op === "lease_all" ? fields.names : result.tasks?.map((task) => task.name);
    const members = names?.map((name) => `${as}:${name}`) ?? [as];
    this.stage.handles.push(...members);
    return Object.assign(new Remote(this.stage, as), result);
  }

  member(name) {
    return new Remote(this.stage, `${this.handle}:${name}`);
  }
}

export async function eventually(condition) {
  const deadline = Date.now() + 120_000;
  for (let pause = 25; !(await condition()); pause = Math.min(pause * 2, 400)) {
    assert.ok(Date.now() < deadline, `Never came true: ${condition}`);
    await setTimeout(pause);
  }
}

export function fails(call, kind, code, extras = {}) {
  return assert.rejects(call, { kind, code, ...extras });
}

export function distinct(values) {
  return new Set(values).size;
}
