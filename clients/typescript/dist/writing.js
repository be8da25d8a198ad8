/** Fenced writes, under one lease or across several. */
import { call, post } from "./call.js";
import { whileEnding } from "./ending.js";
import { FencedError, RefusedError } from "./errors.js";
import { encode, RawJson } from "./json.js";
import { inTurn, presenting } from "./presenting.js";
import { encodeFollowUp } from "./queues.js";
const ENDINGS = { renew: undefined, release: "released", complete: "completed" };
const RENUMBERINGS = 20;
/** One lease's write as it was asked for: the caller may change its values while it waits. */
export class Change {
    hold;
    fields;
    ending;
    constructor(hold, values, options) {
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
    applied(written, sent) {
        const { hold, ending } = this;
        hold.nextSeq = Math.max(hold.nextSeq, written.next_seq);
        if (ending)
            hold.finish(ending);
        else if (written.live)
            hold.confirm(sent, written.remaining_ms);
        else {
            const detail = `The write applied, but the grant of "${hold.grant.lease}" has ended since.`;
            hold.lose(new FencedError("lease_ended", detail));
        }
    }
}
export function write(settings, change, followUp) {
    const enqueue = followUp && encodeFollowUp(followUp);
    return changing([change], [], async () => {
        const { body, sent } = await numbered([change], ([fields]) => call(settings, post("/v1/write", { ...fields, enqueue })));
        change.applied(body, sent);
        return body;
    });
}
export function commit(settings, changes, held) {
    const holds = held.map((hold) => hold.credentials);
    return changing(changes, held, async () => {
        const { body, sent } = await numbered(changes, (writes) => call(settings, post("/v1/commit", { writes, holds })));
        for (const [index, written] of body.results.entries())
            changes[index]?.applied(written, sent);
        return body;
    });
}
function changing(changes, held, work) {
    const written = changes.map(({ hold }) => hold);
    const ended = changes.filter(({ ending }) => ending).map(({ hold }) => hold);
    return inTurn(written, () => presenting([...written, ...held], () => whileEnding(ended, work)));
}
/** Only writes that certainly never applied may take other numbers. */
async function numbered(changes, send) {
    for (let renumberings = 1;; renumberings++) {
        try {
            return await send(changes.map(({ hold, fields }) => ({
                ...hold.credentials,
                seq: hold.nextSeq++,
                ...fields,
            })));
        }
        catch (error) {
            if (!(error instanceof RefusedError && error.code === "seq_used"))
                throw error;
            for (const { hold } of changes) {
                const { lease = hold.grant.lease, next_seq } = error.problem;
                if (lease === hold.grant.lease)
                    hold.nextSeq = Math.max(hold.nextSeq, Number(next_seq));
            }
            if (error.mayHaveApplied || renumberings >= RENUMBERINGS + changes.length)
                throw error;
        }
    }
}
