/** Reading stored state and history, and paging through lists. */
import type { Entry, EntrySize, EventPage, LeaseEvent } from "./answers.js";
import { RefusedError } from "./errors.js";
import type { Answer, Outgoing } from "./exchange.js";
import type { EventsOptions, ListOptions, WatchOptions } from "./options.js";
import type { Settings } from "./settings.js";
import { type State } from "./wire.js";
export type Page = Pick<State, "after" | "limit">;
/** A read's 404 carries a cursor. One without it means a wrong URL, not a missing thing. */
export declare function isMissing(error: unknown): error is RefusedError;
export declare function found<Body>(settings: Settings, outgoing: Outgoing): Promise<Answer<Body> | undefined>;
export declare function pages<Body>(settings: Settings, asking: (page: Page) => Outgoing): AsyncGenerator<Answer<Body & {
    cursor: string;
}>>;
export declare function entry<Value>(settings: Settings, lease: string, key: string): Promise<Entry<Value> | undefined>;
export declare function withRaw<Value>({ body, text }: Answer<Entry<Value>>): Entry<Value>;
export declare function entries<Value>(settings: Settings, lease: string, prefix: string, { reverse }: ListOptions): AsyncGenerator<Entry<Value>>;
export declare function versions<Value>(settings: Settings, lease: string, key: string): AsyncGenerator<Entry<Value>>;
export declare function sizes(settings: Settings, lease: string, prefix: string, { reverse }: ListOptions): AsyncGenerator<EntrySize>;
export declare function cursor(settings: Settings, signal?: AbortSignal): Promise<string>;
export declare function events(settings: Settings, options: EventsOptions): Promise<EventPage>;
export declare function watch(settings: Settings, options: WatchOptions): AsyncGenerator<LeaseEvent>;
export declare function member(text: string, name: string): string;
