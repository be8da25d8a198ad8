/** A request to the service, and its answer. */

export interface Outgoing {
  method: "GET" | "POST" | "DELETE";
  path: string;
  query?: string;
  body?: string;
  /** What the query or the body says, to know its answer by. */
  fields?: object;
  /** How long the service may park the request. */
  waitMs?: number;
  signal?: AbortSignal;
}

export interface Answer<Body> {
  body: Body;
  text: string;
  /** When the attempt that got this answer was sent. */
  sent: number;
  afterUnknown: boolean;
}
