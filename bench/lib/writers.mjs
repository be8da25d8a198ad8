// One client of each contender, doing guarded writes of 256-byte values to keys of its own.

import { Connection } from "./connection.mjs";
import { base64, etcdSession } from "./etcd.mjs";
import { times, valueNumber } from "./load.mjs";
import { acquire, freshName } from "./servers.mjs";

/** @import { Client } from "./load.mjs" */

/**
 * @param {{url: string, key: string}} server
 * @param {number} [keys] how many to a write
 * @param {object} [common] a grant that other clients write under too, each to keys of its own
 * @returns {Promise<Client>}
 */
export async function fencepostWriter(server, keys = 1, common = undefined) {
  const connection = new Connection(server);
  const held = common ?? (await acquire(connection, freshName("writer")));
  const grant = JSON.stringify(held).slice(1, -1);
  const stem = common ? freshName("key") : "key";
  let seq = 0;
  return async () => {
    const value = valueNumber(++seq);
    const set = times(keys, (index) => `"${stem}-${index}":"${value}"`);
    const body = `{${grant},"seq":${seq},"set":{${set}}}`;
    const { status, text } = await connection.send("POST", "/v1/write", body);
    return status === 200 && text.includes('"replayed":false') ? keys : 0;
  };
}

/**
 * For the baselines on workerd.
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
