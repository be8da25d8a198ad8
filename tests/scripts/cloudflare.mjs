// A stand-in on loopback for the part of Cloudflare's API that a deploy uses, for the real wrangler.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { DatabaseSync } from "node:sqlite";
import { buffer } from "node:stream/consumers";

class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export class Cloudflare {
  /** Every request, as `{token, account, line}`. */
  requests = [];
  /** What changed, in order, such as "upload fencepost". */
  changes = [];
  databases = [];
  workers = new Map();
  /** The Worker behind each custom domain. */
  domains = {};
  /** A request whose line matches is refused. */
  failing;

  static async for(test) {
    const cloudflare = new Cloudflare();
    const server = http.createServer((...exchange) => cloudflare.#answer(...exchange));
    await once(server.listen(0, "127.0.0.1"), "listening");
    test.after(() => server.close());
    const url = `http://127.0.0.1:${server.address().port}`;
    cloudflare.env = {
      CLOUDFLARE_API_BASE_URL: url,
      WRANGLER_TOKEN_URL: url,
      CLOUDFLARE_API_TOKEN: "usual-token",
      CLOUDFLARE_ACCOUNT_ID: "usual-account",
      // The banner looks for a newer wrangler.
      WRANGLER_HIDE_BANNER: "true",
      WRANGLER_SEND_ERROR_REPORTS: "false",
      WRANGLER_WRITE_LOGS: "false",
    };
    return cloudflare;
  }

  /** `query` runs a script of SQL and gives the rows of its last statement. */
  addDatabase(name, query = inMemory()) {
    const database = { name, uuid: randomUUID(), query };
    this.databases.push(database);
    return database;
  }

  /** `source` is "dash" or "api" for a Worker that wrangler asks about before it replaces it. */
  addWorker(name, database, secrets = {}, { vars = {}, source } = {}) {
    this.workers.set(name, { database: database.uuid, secrets, vars, source });
  }

  /** The name of the database that a Worker is bound to. */
  databaseOf(name) {
    return this.#database(this.workers.get(name).database).name;
  }

  /** Called before a script of SQL runs. It may throw, to refuse it. */
  onQuery() {}

  /** Called when an upload takes effect. */
  onUpload() {}

  async #answer(request, response) {
    const { pathname } = new URL(request.url, "http://stand-in");
    const [, account, path] = pathname.match(/^(?:\/accounts\/([^/]+))?(.*)/);
    const line = `${request.method} ${path}`;
    this.requests.push({ token: request.headers.authorization, account, line });
    const body = new Response(await buffer(request), { headers: request.headers });
    response.setHeader("content-type", "application/json");
    try {
      if (this.failing?.test(line)) throw new Refusal(400, 1, "The stand-in was told to fail");
      const route = this.#routes.find(([pattern]) => pattern.test(line));
      if (!route) throw new Refusal(404, 7003, `The stand-in has no route ${line}`);
      const result = await route[1](body, ...line.match(route[0]).slice(1));
      response.end(JSON.stringify({ success: true, errors: [], messages: [], result }));
    } catch ({ status = 400, code = 7500, message }) {
      response.statusCode = status;
      response.end(JSON.stringify({ success: false, errors: [{ code, message }], result: null }));
    }
  }

  #database(id) {
    const database = this.databases.find(({ name, uuid }) => id === name || id === uuid);
    if (!database) throw new Refusal(404, 7404, "No such database");
    return database;
  }

  #worker(name) {
    if (!this.workers.has(name)) throw new Refusal(404, 10007, "No such Worker");
    return this.workers.get(name);
  }

  #bindings(name) {
    return [{ type: "d1", name: "DB", id: this.#worker(name).database }];
  }

  async #upload(body, name) {
    const form = await body.formData();
    const { bindings, keep_bindings = [], observability } = JSON.parse(form.get("metadata"));
    const { type, id, database_id = id } = bindings.find((binding) => binding.name === "DB");
    const database = type === "inherit" ? this.#worker(name).database : database_id;
    const earlier = this.workers.get(name);
    const vars = keep_bindings.includes("plain_text") ? { ...earlier?.vars } : {};
    for (const it of bindings) if (it.type === "plain_text") vars[it.name] = it.text;
    this.addWorker(name, this.#database(database), earlier?.secrets, { vars });
    this.workers.get(name).observability = observability;
    this.onUpload();
    this.changes.push(`upload ${name}`);
    return { id: "version", deployment_id: "version" };
  }

  async #attachDomains(body, name) {
    for (const { hostname } of (await body.json()).origins) this.domains[hostname] = name;
  }

  async #query(body, id) {
    const { sql } = await body.json();
    const { name, query } = this.#database(id);
    await this.onQuery(sql);
    const results = await query(sql);
    const change = `migrate ${name}`;
    if (/INSERT INTO "?d1_migrations/.test(sql) && this.changes.at(-1) !== change) {
      this.changes.push(change);
    }
    return [{ success: true, results, meta: { duration: 1 } }];
  }

  async #createDatabase(body) {
    const { name } = await body.json();
    this.changes.push(`create ${name}`);
    return this.addDatabase(name);
  }

  async #setSecret(body, worker) {
    const { name, text } = await body.json();
    this.#worker(worker).secrets[name] = text;
    this.changes.push(`set ${name} of ${worker}`);
    return { name };
  }

  #routes = [
    [/^GET \/d1\/database$/, () => this.databases],
    [/^POST \/d1\/database$/, (body) => this.#createDatabase(body)],
    [/^GET \/d1\/database\/([^/]+)$/, (_, id) => this.#database(id)],
    [/^POST \/d1\/database\/([^/]+)\/query$/, (body, id) => this.#query(body, id)],
    [/^PUT \/workers\/scripts\/([^/]+)$/, (body, name) => this.#upload(body, name)],
    [/^POST \/workers\/scripts\/([^/]+)\/versions$/, (body, name) => this.#upload(body, name)],
    [/^PUT \/workers\/scripts\/([^/]+)\/secrets$/, (body, name) => this.#setSecret(body, name)],
    [
      /^GET \/workers\/scripts\/([^/]+)\/secrets$/,
      (_, worker) => Object.keys(this.#worker(worker).secrets).map((name) => ({ name })),
    ],
    [
      /^GET \/workers\/scripts\/([^/]+)\/deployments$/,
      (_, name) => ({
        deployments: [this.#worker(name) && { versions: [{ version_id: "v", percentage: 100 }] }],
      }),
    ],
    [
      /^GET \/workers\/scripts\/([^/]+)\/versions\/v$/,
      (_, name) => ({ resources: { bindings: this.#bindings(name) } }),
    ],
    [/^GET \/workers\/scripts\/([^/]+)\/settings$/, (_, n) => ({ bindings: this.#bindings(n) })],
    [
      /^GET \/workers\/services\/([^/]+)$/,
      (_, name) => ({
        default_environment: {
          script: { tags: [], last_deployed_from: this.#worker(name).source },
        },
      }),
    ],
    [
      /^PUT \/workers\/scripts\/([^/]+)\/domains\/records$/,
      (body, name) => this.#attachDomains(body, name),
    ],
    [/^GET \/workers\/scripts$/, () => [...this.workers.keys()].map((id) => ({ id }))],
    [/^GET \/workers\/workers\/[^/]+$/, () => ({ subdomain: { enabled: true } })],
    [/^GET \/workers\/subdomain$/, () => ({ subdomain: "stand-in" })],
    [/\/assets-upload-session$/, () => ({ jwt: "all-there", buckets: [] })],
    [/\/(subdomain|schedules|deployments|script-settings)$/, () => ({ enabled: true })],
  ];
}

function inMemory() {
  const database = new DatabaseSync(":memory:");
  return (sql) =>
    /^\s*SELECT/.test(sql) ? database.prepare(sql).all() : (database.exec(sql) ?? []);
}
