// Writing and reading values.
import assert from "node:assert/strict";
import { distinct, fails } from "../stage.mjs";

const read = async (s, key) => (await s.client()).do("get", { name: s.name, key });

export const everywhere = {
  async "writes are numbered, and each applies once"(s) {
    const lease = await s.holder();
    for (let n = 1; n <= 8; n++) assert.equal((await lease.do("write", { set: { n } })).seq, n);
    assert.equal(await s.stored("n"), 8);
    assert.deepEqual(await s.eventTypes(), ["acquired", ...Array(8).fill("written")]);
  },

  async "writes made at the same time all apply"(s) {
    const lease = await s.holder();
    const writes = [0, 1, 2, 3, 4, 5].map((n) => lease.do("write", { set: { n } }));
    const seqs = (await Promise.all(writes)).map((written) => written.seq);
    assert.equal(distinct(seqs), 6);
    assert.equal(await s.stored("n"), seqs.indexOf(Math.max(...seqs)));
  },

  async "one write sets, deletes and releases"(s) {
    const lease = await s.holder();
    await lease.do("write", { set: { old: 1 } });
    await lease.do("write", { set: { new: null }, delete: ["old"], then: "release" });
    assert.equal(await read(s, "old"), null);
    assert.equal((await read(s, "new")).raw, "null");
    assert.equal((await s.info()).status, "released");
    assert.equal((await lease.do("status")).lost, null);
  },

  async "raw JSON reads back byte for byte"(s) {
    const raw = '{ "z": 1.0, "value": [1e2, "\\u00e9\\"],:{"],\n "a": 0.12345678901234567890123 }';
    await (await s.holder()).do("write_raw", { key: "k", raw });
    assert.equal((await read(s, "k")).raw, raw);
    const [entry] = await (await s.client()).do("entries", { name: s.name });
    assert.equal(entry.raw, raw);
  },

  async "big integers survive being read and written back"(s) {
    const raw = "[9007199254740993,-9223372036854775808,123456789012345678901234567890]";
    const lease = await s.holder();
    await lease.do("write_raw", { key: "from", raw });
    await lease.do("copy", { from: "from", to: "to" });
    assert.equal((await read(s, "to")).raw, raw);
  },

  async "names and keys may hold any text"(s) {
    const text = "a+b &c=%2F#?'\"\\é🦉";
    s.name += text;
    await (await s.holder()).do("write", { set: { [text]: text } });
    assert.equal(JSON.parse((await read(s, text)).raw), text);
    const leases = await (await s.client()).do("list_leases", { prefix: s.name });
    assert.deepEqual(
      leases.map((info) => info.lease),
      [s.name],
    );
  },

  async "a write that breaks a limit is refused, and the lease carries on"(s) {
    const lease = await s.holder();
    await fails(lease.do("write", { set: { " padded": 1 } }), "refused", "invalid_request");
    await lease.do("write", { set: { k: 1 } });
    assert.equal(await s.stored("k"), 1);
  },

  async "a lease that was never acquired reads as nothing"(s) {
    assert.equal(await (await s.client()).do("get_lease", { name: s.name }), null);
    assert.equal(await read(s, "k"), null);
  },
};

export const direct = {
  async "entries follow every page"(s) {
    const lease = await s.holder();
    const keys = Array.from({ length: 1200 }, (_, n) => `k${1000 + n}`);
    for (let start = 0; start < keys.length; start += 400) {
      const set = Object.fromEntries(keys.slice(start, start + 400).map((key) => [key, 1]));
      await lease.do("write", { set: { ...set, other: 1 } });
    }
    const entries = await (await s.client()).do("entries", { name: s.name, prefix: "k" });
    assert.deepEqual(
      entries.map((entry) => entry.key),
      keys,
    );
  },

  async "a new write steps past the numbers that another process used"(s) {
    const { token, secret } = await s.rival();
    await s.ask("POST", "/v1/write", { lease: s.name, token, secret, seq: 41, set: { k: "old" } });
    const lease = await (await s.client()).open("attach", { name: s.name, token, secret });
    assert.ok((await lease.do("write", { set: { k: "new" } })).seq > 41);
    assert.equal(await s.stored("k"), "new");
  },
};
