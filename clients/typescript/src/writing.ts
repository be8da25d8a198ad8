/** Fenced writes, under one lease or across several. */

import type { Committed, Written } from "./answers.js";
import { call, post } from "./call.js";
import { whileEnding } from "./ending.js";
import { FencedError, RefusedError } from "./errors.js";
import type { Answer } from "./exchange.js";
import type { Hold } from "./hold.js";
import { encode, RawJson } from "./json.js";
import type { ChangeOptions, WriteOptions } from "./options.js";
import { inTurn, presenting } from "./presenting.js";
import { encodeFollowUp } from "./queues.js";
import type { Settings } from "./settings.js";
import type { Write } from "./wire.js";

const ENDINGS = { renew: undefined, release: "released", complete: "completed" } as const;
const RENUMBERINGS = 20;

/** One lease's write as it was asked for: the caller may change its values while it waits. */
export class Change {
  readonly hold: Hold;
  readonly fields: Pick<Write, "set" | "delete" | "keep" | "then">;
  readonly ending: "released" | "completed" | undefined;

  constructor(hold: Hold, values: Record<string, unknown>, options: ChangeOptions) {
    const missing = Object.keys(values).find((key) => values[key] === undefined);
    if (missing !== undefined) {
      throw new TypeError(`The value of "${missing}" is undefined. Write null, or delete the key.`);
    }
    const text = encode(values);
    const set = text === "{}" ? undefined : new RawJson(text);
    this.hold = hold;
    this.fields = { set, delete: options.delete?.slice(), keep: options.keep, then: options.then };
    this.ending = options.then && ENDINGS[options.then];
  }

  applied(written: Written, sent: number): void {
    const { hold, ending } = this;
    hold.nextSeq = Math.max(hold.nextSeq, written.next_seq);
    if (ending) hold.finish(ending);
    else if (written.live) hold.confirm(sent, written.remaining_ms);
    else {
      const detail = `The write applied, but the grant of "${hold.grant.lease}" has ended since.`;
      hold.lose(new FencedError("lease_ended", detail));
    }
  }
}

export function write(
  settings: Settings,
  change: Change,
  followUp: WriteOptions["enqueue"],
): Promise<Written> {
  const enqueue = followUp && encodeFollowUp(followUp);
  return changing([change], [], async () => {
    const { body, sent } = await numbered([change], ([fields]) =>
      call<Written>(settings, post("/v1/write", { ...(fields as Write), enqueue })),
    );
    change.applied(body, sent);
    return body;
  });
}

export function commit(settings: Settings, changes: Change[], held: Hold[]): Promise<Committed> {
  const holds = held.map((hold) => hold.credentials);
  return changing(changes, held, async () => {
    const { body, sent } = await numbered(changes, (writes) =>
      call<Committed>(settings, post("/v1/commit", { writes, holds })),
    );
    for (const [index, written] of body.results.entries()) changes[index]?.applied(written, sent);
    return body;
  });
}

function changing<T>(changes: Change[], held: Hold[], work: () => Promise<T>): Promise<T> {
  const written = changes.map(({ hold }) => hold);
  const ended = changes.filter(({ ending }) => ending).map(({ hold }) => hold);
  return inTurn(written, () => presenting([...written, ...held], () => whileEnding(ended, work)));
}

/** Only writes that certainly never applied may take other numbers. */
async function numbered<Body>(
  changes: Change[],
  send: (writes: Write[]) => Promise<Answer<Body>>,
): Promise<Answer<Body>> {
  for (let renumberings = 1; ; renumberings++) {
    try {
      return await send(
        changes.map(
          ({ hold, fields }): Write => ({
            ...hold.credentials,
            seq: hold.nextSeq++,
            ...fields,
          }),
        ),
      );
    } catch (error) {
      if (!(error instanceof RefusedError && error.code === "seq_used")) throw error;
      for (const { hold } of changes) {
        const { lease = hold.grant.lease, next_seq } = error.problem;
        if (lease === hold.grant.lease) hold.nextSeq = Math.max(hold.nextSeq, Number(next_seq));
      }
      if (error.mayHaveApplied || renumberings >= RENUMBERINGS + changes.length) throw error;
    }
  }
}
