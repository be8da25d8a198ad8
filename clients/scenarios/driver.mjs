// The runner's end of the line protocol in README.md.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export class Driver {
  #child;
  #pending = new Map();
  #ids = 0;
  #ended;

  constructor(name, command, env) {
    Object.assign(this, { name, command, env });
    const [program, ...args] = command;
    const options = { env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "inherit"] };
    this.#child = spawn(program, args, options);
    this.#child.stdin.on("error", () => {});
    this.#ended = new Promise((_, reject) => {
      this.#child.on("error", reject);
      this.#child.on("close", (status) => reject(new Error(`The driver ended with ${status}`)));
    });
    this.#ended.catch(() => {});
    createInterface(this.#child.stdout).on("line", (line) => {
      const answer = JSON.parse(line);
      this.#pending.get(answer.id)(answer);
      this.#pending.delete(answer.id);
    });
  }

  /** Resolves to the call's result, or rejects with an Error that has the driver's fields. */
  async call(fields) {
    const id = ++this.#ids;
    const answered = new Promise((resolve) => this.#pending.set(id, resolve));
    this.#child.stdin.write(`${JSON.stringify({ id, ...fields })}\n`);
    const { ok, error } = await Promise.race([answered, this.#ended]);
    if (error) throw Object.assign(new Error(`${fields.op}: ${JSON.stringify(error)}`), error);
    return ok ?? null;
  }

  /** Another process of the same driver, with more in its environment. */
  another(env) {
    return new Driver(this.name, this.command, { ...this.env, ...env });
  }

  /** Stops the renewal of what a scenario left held. */
  abandon(handles) {
    return Promise.allSettled(handles.map((on) => this.call({ op: "detach", on })));
  }

  signal(name) {
    this.#child.kill(name);
  }

  stop() {
    this.#child.stdin.end();
    setTimeout(() => this.#child.kill("SIGKILL"), 2000).unref();
  }
}
