// One client of each contender, doing guarded writes of 256-byte values to keys of its own.

import { Connection } from "./connection.mjs";
import { base64, etcdSession } from "./etcd.mjs";
import { times } from "./load.mjs";
import { acquire, freshName } from "./servers.mjs";

/** @import { Client } from "./load.mjs" */

/**
 * A value that differs from the one before, so that no store can skip writing it.
 * @param {number} serial
 */
export const valueNumber = (serial) => String(serial).padEnd(256, ".");

/**
 * @param {{url: string, key: string}} server
 * @param {number} [keys] how many to a write
 * @returns {Promise<Client>}
 */
export async function fencepostWriter(server, keys = 1) {
  const connection = new Connection(server);
  const grant = JSON.stringify(await acquire(connection, freshName("writer"))).slice(1, -1);
  let seq = 0;
  return async () => {
    const value = valueNumber(++seq);
    const set = times(keys, (index) => `"key-${index}":"${value}"`);
    const body = `{${grant},"seq":${seq},"set":{${set}}}`;
    const { status, text } = await connection.send("POST", "/v1/write", body);
    return status === 200 && text.includes('"replayed":false') ? keys : 0;
  };
}

/**
 * For the bare Worker and the Durable Object.
 * @param {{url: string}} server
 * @returns {Promise<Client>}
 */
export async function baselineWriter(server) {
  const connection = new Connection(server);
  const key = freshName("writer");
  await connection.send("PUT", "/", JSON.stringify({ key }));
  let token = 0;
  return async () => {
    const body = `{"key":"${key}","token":${++token},"value":"${valueNumber(token)}"}`;
    return (await connection.send("POST", "/", body)).status === 200 ? 1 : 0;
  };
}

/**
 * @param {{url: string}} server
 * @returns {Promise<Client>}
 */
export async function etcdWriter(server) {
  const connection = new Connection(server);
  const name = freshName("writer");
  const lock = await (await etcdSession(connection)).lock(name);
  const [{ create_revision }] = (await connection.call("/v3/kv/range", { key: lock.key })).kvs;
  const guard = JSON.stringify({
    key: lock.key,
    target: "CREATE",
    result: "EQUAL",
    create_revision,
  });
  const key = base64(`state/${name}`);
  let serial = 0;
  return async () => {
    const put = `{"key":"${key}","value":"${base64(valueNumber(++serial))}"}`;
    const body = `{"compare":[${guard}],"success":[{"request_put":${put}}]}`;
    const { text } = await connection.send("POST", "/v3/kv/txn", body);
    return text.includes('"succeeded":true') ? 1 : 0;
  };
}

/**
 * @param {number} number
 * @param {() => Promise<Client>} make
 */
export async function crowd(number, make) {
  const clients = [];
  while (clients.length < number) clients.push(await make());
  return clients;
}
