//! Every limit, at its edge and one past it.

use fencepost_support::*;

const BODY_BYTES: usize = 900 * 1024;
const WEEK_MS: u64 = 7 * 24 * 3_600_000;

fn acquire(fields: Value) -> Answer {
    shared().call("acquire", with(&new_request(), fields))
}

fn write(fields: Value) -> Answer {
    shared().write(&shared().grant(), fields)
}

/// Unique text of this many bytes, 16 or more.
fn ascii(bytes: usize) -> String {
    format!("{:x<bytes$}", &unique("")[1..])
}

/// Unique text of this many bytes, in fewer characters.
fn accented(bytes: usize) -> String {
    ascii(bytes - 200) + &"é".repeat(100)
}

/// A write whose body is exactly this long.
fn body_of(grant: &Value, bytes: usize) -> String {
    let body = |value: &str| with(&proof(grant), json!({"set": {"k": value}})).to_string();
    body(&"x".repeat(bytes - body("").len()))
}

fn write_in_chunks(body: &str) -> Answer {
    let mut request = format!(
        "POST /v1/write HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n\
         transfer-encoding: chunked\r\n\r\n",
        workerd::shared().key()
    );
    for chunk in body.as_bytes().chunks(50_000) {
        request += &format!(
            "{:x}\r\n{}\r\n",
            chunk.len(),
            str::from_utf8(chunk).unwrap()
        );
    }
    workerd::shared().raw(request + "0\r\n\r\n")
}

fn body_limit_holds(send: impl Fn(&str) -> Answer) {
    let grant = workerd::shared().grant();
    send(&body_of(&grant, BODY_BYTES + 1)).refused(413, "too_large");
    assert_eq!(workerd::shared().state(&grant), json!({}));
    send(&body_of(&grant, BODY_BYTES)).ok();
}

#[test]
fn a_body_is_at_most_900_kib() {
    body_limit_holds(|body| {
        let (key, length) = (workerd::shared().key(), body.len());
        workerd::shared().raw(format!(
            "POST /v1/write HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {key}\r\n\
             content-length: {length}\r\n\r\n{body}"
        ))
    });
}

#[test]
fn a_body_without_content_length_is_at_most_900_kib() {
    body_limit_holds(write_in_chunks);
}

#[test]
fn a_lease_name_is_at_most_512_bytes() {
    acquire(json!({"lease": accented(512)})).ok();
    invalid(acquire(json!({"lease": accented(513)})), &["lease", "512"]);
}

#[test]
fn a_key_is_at_most_512_bytes() {
    write(json!({"set": {accented(512): 1}, "delete": [accented(512)]})).ok();
    invalid(write(json!({"set": {accented(513): 1}})), &["512"]);
    invalid(write(json!({"delete": [accented(513)]})), &["512"]);
}

#[test]
fn a_holder_is_at_most_256_bytes() {
    acquire(json!({"holder": accented(256)})).ok();
    invalid(
        acquire(json!({"holder": accented(257)})),
        &["holder", "256"],
    );
}

#[test]
fn meta_is_at_most_4_kib_of_json() {
    let quotes = 2;
    acquire(json!({"meta": accented(4_096 - quotes)})).ok();
    invalid(
        acquire(json!({"meta": accented(4_097 - quotes)})),
        &["meta"],
    );
}

#[test]
fn a_secret_is_16_to_128_characters() {
    acquire(json!({"secret": ascii(16)})).ok();
    acquire(json!({"secret": ascii(128)})).ok();
    invalid(
        acquire(json!({"secret": ascii(16)[1..]})),
        &["secret", "16"],
    );
    invalid(acquire(json!({"secret": ascii(129)})), &["secret", "128"]);
}

#[test]
fn a_secret_is_printable_ascii() {
    let printable: String = (' '..='~').collect();
    let grant = acquire(json!({"secret": ascii(16) + &printable})).ok();
    shared().release(&grant).ok();
    for other in ["\u{1f}", "\u{7f}", "é"] {
        invalid(
            acquire(json!({"secret": ascii(16) + other})),
            &["secret", "ASCII"],
        );
    }
}

#[test]
fn a_ttl_is_one_second_to_seven_days() {
    let grant = shared().grant();
    let renew = |fields| shared().present("renew", &grant, fields);
    for send in [&acquire as &dyn Fn(Value) -> Answer, &renew] {
        send(json!({"ttl_ms": 1_000})).ok();
        send(json!({"ttl_ms": WEEK_MS})).ok();
        for past in [
            json!(999),
            json!(WEEK_MS + 1),
            json!(0),
            json!(-1),
            json!(1e30),
        ] {
            invalid(send(json!({"ttl_ms": past})), &["ttl_ms"]);
        }
    }
}

#[test]
fn a_ttl_in_seconds_gets_a_hint() {
    invalid(acquire(json!({"ttl_ms": 30})), &["ttl_ms", "seconds"]);
}

#[test]
fn a_wait_is_at_most_a_minute() {
    acquire(json!({"wait_ms": 0})).ok();
    acquire(json!({"wait_ms": 60_000})).ok();
    invalid(acquire(json!({"wait_ms": -1})), &["wait_ms"]);
    invalid(acquire(json!({"wait_ms": 60_001})), &["wait_ms"]);
}

#[test]
fn a_write_has_at_most_500_keys_set_and_deleted() {
    let set = |count| {
        (0..count)
            .map(|n| (format!("set-{n}"), n))
            .collect::<Value>()
    };
    let delete = |count| (0..count).map(|n| format!("delete-{n}")).collect::<Value>();
    let grant = shared().grant();
    shared().write(&grant, json!({"set": set(500)})).ok();
    assert_eq!(shared().state(&grant), set(500));
    write(json!({"set": set(250), "delete": delete(250)})).ok();
    invalid(write(json!({"set": set(501)})), &["500"]);
    invalid(
        write(json!({"set": set(250), "delete": delete(251)})),
        &["500"],
    );
}

#[test]
fn a_request_names_at_most_256_leases() {
    for operation in ["acquire", "claim"] {
        let send = |count| {
            let leases: Value = (0..count).map(|_| ascii(512)).collect();
            shared().call(operation, json!({"leases": leases, "holder": "A"}))
        };
        send(256).ok();
        invalid(send(257), &["leases", "256"]);
        invalid(send(0), &["leases"]);
    }
}

#[test]
fn a_batch_has_at_most_100_operations() {
    let renew = with(&proof(&shared().grant()), json!({"op": "renew"}));
    let send = |count| shared().call("batch", json!({"ops": vec![&renew; count]}));
    assert_eq!(column(&send(100).ok()["results"], "status"), [200; 100]);
    invalid(send(101), &["ops", "100"]);
    invalid(send(0), &["ops"]);
}

#[test]
fn json_nests_at_most_128_deep() {
    // The body and `set` are the first two levels.
    let value = |depth: usize| "[".repeat(depth - 2) + &"]".repeat(depth - 2);
    let grant = shared().grant();
    let send = |depth| shared().write_text(&grant, &format!(r#""set":{{"k":{}}}"#, value(depth)));
    invalid(send(129), &["128"]);
    invalid(send(100_000), &["128"]);
    send(128).ok();
    assert!(shared().entry(&grant, "k").text.contains(&value(128)));
}

#[test]
fn brackets_in_a_string_are_not_nesting() {
    write(json!({"set": {"k": format!("\\\"{}", "[{".repeat(200))}})).ok();
}

#[test]
fn seq_is_a_positive_integer_that_fits_a_double() {
    let most = (1_u64 << 53) - 1;
    let grant = shared().grant();
    shared()
        .write(&grant, json!({"seq": most - 1, "set": {"k": 1}}))
        .ok();
    assert_eq!(shared().entry(&grant, "k").ok()["seq"], most - 1);
    for past in [json!(0), json!(-1), json!(most + 1), json!(u64::MAX)] {
        invalid(write(json!({"seq": past, "set": {"k": 1}})), &["seq"]);
    }
}

#[test]
fn a_token_is_a_positive_integer_that_fits_a_double() {
    for past in [json!(0), json!(-1), json!(1_u64 << 53)] {
        invalid(write(json!({"token": past, "set": {"k": 1}})), &["token"]);
    }
}

#[test]
fn a_value_out_of_bounds_is_told_its_bounds_as_data() {
    let key = |prefixes: Vec<String>| {
        let key = json!({"name": unique("key"), "role": "read", "prefixes": prefixes});
        shared().call("keys", key)
    };
    let task = |task| shared().call("tasks", json!({"queue": "q/", "tasks": [task]}));
    let keys: Value = (0..501).map(|n| (n.to_string(), n)).collect();
    let deep: Vec<_> = (0..50)
        .map(|n| format!("{n}{}", "/a".repeat(250)))
        .collect();
    #[rustfmt::skip]
    let cases = [
        (acquire(json!({"ttl_ms": 30})), json!(["ttl_ms", 1000, WEEK_MS, null])),
        (acquire(json!({"holder": ascii(257)})), json!(["holder", null, 256, "bytes"])),
        (acquire(json!({"holder": ""})), json!(["holder", 1, null, "bytes"])),
        (acquire(json!({"holder": " A"})), json!(["holder", null, null, null])),
        (acquire(json!({"meta": ascii(5000)})), json!(["meta", null, 4096, "bytes"])),
        (acquire(json!({"secret": "short"})), json!(["secret", 16, 128, "bytes"])),
        (acquire(json!({"lease": null, "leases": deep})), json!(["leases", null, 10_000, "levels"])),
        (write(json!({"set": keys})), json!(["set", null, 500, "items"])),
        (write(json!({"set": {"k": "x".repeat(BODY_BYTES)}})), json!([null, null, BODY_BYTES, "bytes"])),
        (key(vec![]), json!(["prefixes", 1, null, "items"])),
        (key(vec![ascii(16); 17]), json!(["prefixes", null, 16, "items"])),
        (key(vec![ascii(500); 5]), json!(["prefixes", null, 2048, "total_bytes"])),
        (task(json!({"id": ascii(511)})), json!(["id", null, 512, "total_bytes"])),
        (task(json!({"id": 1, "priority": 2e9})), json!(["priority", -1_000_000_000, 1_000_000_000, null])),
    ];
    for (answer, expected) in cases {
        let facts = ["field", "min", "max", "unit"].map(|name| &answer.json[name]);
        assert_eq!(json!(facts), expected, "{}", answer.text);
    }
}
