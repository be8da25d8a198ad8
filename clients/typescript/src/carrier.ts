/**
 * While a queue has a backlog, a worker's endings travel with its next claim, in one batch.
 *
 * The batch is tried once, and only its successes count. Every other request in it is then sent
 * alone, unchanged, so the usual rules of resending and waiting apply. A worker has one claim out
 * at a time, whose secret it keeps until that is granted, so no copy of a batch strands a task.
 */

import { attempt, post } from "./call.js";
import type { Answer, Outgoing } from "./exchange.js";
import { rawItems } from "./json.js";
import { member } from "./reads.js";
import type { Settings } from "./settings.js";
import { OPS_PER_BATCH } from "./wire.js";

const RIDERS = OPS_PER_BATCH - 1;
/** With three bytes to a character, this still fits a request. */
const CHARACTERS = 256 * 1024;

type Carried = Answer<unknown> | undefined;
interface Rider {
  outgoing: Outgoing;
  owner: object;
  arrive: (answer: Carried) => void;
}

export class Carrier {
  /** Called when an ending starts to wait for the next claim. */
  onFreeSlot = () => {};
  /** Whose endings wait for the next claim, or have been carried out. They need no slot. */
  readonly aboard = new WeakSet<object>();
  readonly #settings: Settings;
  #riders: Rider[] = [];
  #isOpen = false;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** The caller promises to claim as soon as a request waits, or else to close. */
  open(): void {
    this.#isOpen = true;
  }

  /** From now on every request goes alone, and so do those that wait. */
  close(): void {
    this.#isOpen = false;
    for (const rider of this.#riders.splice(0)) this.#setDown(rider, undefined);
  }

  async ending(owner: object, outgoing: Outgoing): Promise<Carried> {
    const size = [{ outgoing }, ...this.#riders].reduce(
      (sum, rider) => sum + (rider.outgoing.body?.length ?? 0),
      0,
    );
    if (!this.#isOpen || this.#riders.length === RIDERS || size > CHARACTERS) return undefined;
    return new Promise((arrive) => {
      this.#riders.push({ outgoing, owner, arrive });
      this.aboard.add(owner);
      this.onFreeSlot();
    });
  }

  async claim(outgoing: Outgoing): Promise<Carried> {
    if (outgoing.path !== "/v1/claim") this.close();
    if (!this.#isOpen) return undefined;
    const riders = this.#riders.splice(0);
    const requests = [...riders.map((rider) => rider.outgoing), outgoing];
    const answers = await this.#send(requests).catch((): Carried[] => []);
    for (const [index, rider] of riders.entries()) this.#setDown(rider, answers[index]);
    if (!requests.every((_, index) => answers[index])) this.close();
    return answers[riders.length];
  }

  #setDown({ owner, arrive }: Rider, answer: Carried): void {
    if (!answer) this.aboard.delete(owner);
    arrive(answer);
  }

  async #send(requests: Outgoing[]): Promise<Carried[]> {
    const ops = requests.map(({ path, fields }) => ({
      op: path.slice("/v1/".length),
      ...fields,
      wait_ms: undefined,
    }));
    type Body = { results: { status: number; body: unknown }[] };
    const batch = await attempt<Body>(this.#settings, post("/v1/batch", { ops }));
    return batch.body.results.map(({ status, body }, index) => {
      if (status !== 200) return undefined;
      return {
        sent: batch.sent,
        afterUnknown: false,
        body,
        get text() {
          return member(rawItems(member(batch.text, "results"))[index] ?? "", "body");
        },
      };
    });
  }
}
