/** Whether an answer belongs to a request. A faulty proxy or a shared socket can swap two. */

import { MARKS } from "./wire.js";

export type Fields = Record<string, unknown>;

const ECHOED = ["secret", "lease", "token", "seq", "key", "name"];
const list = (...items: unknown[]) => items.flat().filter(Boolean) as Fields[];

/** `op` is a key of `MARKS`. */
export function belongs(op: string, asked: Fields, status: unknown, answer: Fields): boolean {
  if (status !== 200) {
    // Only the refusal of a presented grant is sure to name the lease that was asked for.
    const grants = list(asked, asked.writes, asked.holds).filter((each) => each.token);
    return grants.length === 0 || grants.some((grant) => agrees(grant, answer));
  }
  if (MARKS[op] && !(MARKS[op] in answer)) return false;
  const parts = list(asked.ops, asked.writes);
  const results = list(answer.results, answer.grants, answer.events);
  if (parts.length === 0) return [answer, ...results].every((it) => agrees(asked, it));
  const fits = (result: Fields, part: Fields = {}) =>
    belongs(`${part.op ?? "write"}`, part, result.status ?? 200, (result.body ?? result) as Fields);
  return parts.length === results.length && results.every((it, index) => fits(it, parts[index]));
}

/** The service answers names in NFC, takes "42" for a number, and may name a covering directory. */
function agrees(asked: Fields, answer: Fields): boolean {
  return ECHOED.every((field) => {
    const [ours, theirs] = [asked[field] ?? asked[`${field}s`], answer[field]];
    const same = (each: unknown) => {
      if (typeof theirs !== "string") return Number(String(each)) === theirs;
      const name = String(each).normalize();
      return asked.covering && theirs.endsWith("/") ? name.startsWith(theirs) : name === theirs;
    };
    return ours == null || theirs == null || ours === theirs || [ours].flat().some(same);
  });
}
