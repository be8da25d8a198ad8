/** Reading stored state and history, and paging through lists. */

import type { Entry, EntrySize, EventPage, LeaseEvent, SizePage } from "./answers.js";
import { call, get, poll } from "./call.js";
import { RefusedError } from "./errors.js";
import type { Answer, Outgoing } from "./exchange.js";
import { rawItems, rawMembers } from "./json.js";
import type { EventsOptions, ListOptions, WatchOptions } from "./options.js";
import type { Settings } from "./settings.js";
import { breathe, now } from "./time.js";
import { MAX_PAGE, type State } from "./wire.js";

export type Page = Pick<State, "after" | "limit">;

/** A read's 404 carries a cursor. One without it means a wrong URL, not a missing thing. */
export function isMissing(error: unknown): error is RefusedError {
  return error instanceof RefusedError && error.code === "not_found" && "cursor" in error.problem;
}

export async function found<Body>(
  settings: Settings,
  outgoing: Outgoing,
): Promise<Answer<Body> | undefined> {
  try {
    return await call<Body>(settings, outgoing);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export async function* pages<Body>(
  settings: Settings,
  asking: (page: Page) => Outgoing,
): AsyncGenerator<Answer<Body & { cursor: string }>> {
  let after: string | undefined;
  do {
    const outgoing = asking({ after, limit: MAX_PAGE });
    const page = await call<Body & { next: string | null; cursor: string }>(settings, outgoing);
    yield page;
    after = page.body.next ?? undefined;
  } while (after !== undefined);
}

export async function entry<Value>(
  settings: Settings,
  lease: string,
  key: string,
): Promise<Entry<Value> | undefined> {
  const answer = await found<Entry<Value>>(settings, get("/v1/state", { lease, key }));
  return answer && withRaw(answer);
}

export function withRaw<Value>({ body, text }: Answer<Entry<Value>>): Entry<Value> {
  return { ...body, raw: member(text, "value") };
}

export function entries<Value>(
  settings: Settings,
  lease: string,
  prefix: string,
  { reverse }: ListOptions,
): AsyncGenerator<Entry<Value>> {
  return values(settings, { lease, prefix, reverse });
}

export function versions<Value>(
  settings: Settings,
  lease: string,
  key: string,
): AsyncGenerator<Entry<Value>> {
  return values(settings, { lease, key, versions: true });
}

export async function* sizes(
  settings: Settings,
  lease: string,
  prefix: string,
  { reverse }: ListOptions,
): AsyncGenerator<EntrySize> {
  const asking = (page: Page) =>
    get("/v1/state", { lease, prefix, reverse, values: false, ...page });
  for await (const { body } of pages<SizePage>(settings, asking)) yield* body.entries;
}

async function* values<Value>(settings: Settings, query: State): AsyncGenerator<Entry<Value>> {
  type Body = { entries: Entry<Value>[] };
  for await (const { body, text } of pages<Body>(settings, (page) =>
    get("/v1/state", { ...query, ...page }),
  )) {
    for (const [index, item] of rawItems(member(text, "entries")).entries()) {
      const each = body.entries[index] as Entry<Value>;
      yield { ...each, raw: member(item, "value"), cursor: body.cursor };
    }
  }
}

export async function cursor(settings: Settings, signal?: AbortSignal): Promise<string> {
  const outgoing = { ...get("/v1/events", { after: "now" }), signal };
  return (await call<EventPage>(settings, outgoing)).body.next;
}

export async function events(settings: Settings, options: EventsOptions): Promise<EventPage> {
  const { lease, prefix, limit, last, waitMs = 0, signal } = options;
  // Resent as it is, "now" would be a later now, and skip what happened in between.
  const after = options.after === "now" ? await cursor(settings, signal) : options.after;
  const asking = (wait_ms: number) =>
    get("/v1/events", { lease, prefix, after, limit, last, wait_ms });
  return (await poll<EventPage>(settings, asking, { waitUntil: now() + waitMs, signal })).body;
}

export async function* watch(
  settings: Settings,
  options: WatchOptions,
): AsyncGenerator<LeaseEvent> {
  let { after = "now" } = options;
  for (;;) {
    const started = now();
    const page = await events(settings, { ...options, after, limit: MAX_PAGE, waitMs: Infinity });
    yield* page.events;
    after = page.next;
    if (page.events.length === 0) await breathe(started, options.signal);
  }
}

export function member(text: string, name: string): string {
  const raw = rawMembers(text).get(name);
  if (raw === undefined) throw new RefusedError("bad_answer", `The answer has no \`${name}\`.`);
  return raw;
}
