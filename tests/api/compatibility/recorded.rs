//! Opens what a release's `record.mjs` saved, and compares answers with those that it noted.

use fencepost_support::tables::migrations;
use fencepost_support::*;

/// A server with the release's `rows`, which were written on the first `schema` migrations. Before
/// the later ones run, `bring_up_to_date` moves every instant by `?1`, as if the rows had been
/// written just now. Gives how far that was.
pub fn upgrade(
    notes: &Value,
    schema: usize,
    rows: &str,
    bring_up_to_date: &[&str],
) -> (Server, i64) {
    let server = Server::builder()
        .var("ADMIN_KEY", text(&notes["root"]))
        .no_migrate()
        .start();
    let migrations = migrations();
    for (name, sql) in &migrations[..schema] {
        server.apply(name, sql);
    }
    server.apply("rows", rows);
    let now = &server.sql("SELECT now FROM clock", &[])[0]["now"];
    let moved = now.as_i64().unwrap() - notes["now"].as_i64().unwrap();
    for sql in bring_up_to_date {
        server.sql(sql, &[json!(moved)]);
    }
    for (name, sql) in &migrations[schema..] {
        server.apply(name, sql);
    }
    (server, moved)
}

/// Asserts that `actual` says all that `recorded` did, with its instants `moved`. It may say more.
pub fn assert_says(actual: &Value, recorded: &Value, moved: i64, place: &str) {
    match recorded {
        Value::Object(fields) => {
            for (name, recorded) in fields {
                let place = format!("{place} {name}");
                let actual = actual.get(name).unwrap_or_else(|| panic!("no {place}"));
                // What an event tells of deadlines is kept as text, which was not moved.
                let is_instant = match name.as_str() {
                    "expires_at" | "reserved_until" => !fields.contains_key("type"),
                    name => name.ends_with("_at") || name == "at" || name == "since",
                };
                match recorded.as_i64() {
                    Some(at) if is_instant => assert_eq!(*actual, at + moved, "{place}"),
                    Some(ms) if name == "remaining_ms" => {
                        assert_eq!(number(actual) > 0, ms > 0, "{place}");
                    }
                    _ => assert_says(actual, recorded, moved, &place),
                }
            }
        }
        Value::Array(list) => {
            assert_eq!(items(actual).len(), list.len(), "{place}");
            for (index, recorded) in list.iter().enumerate() {
                assert_says(&actual[index], recorded, moved, &format!("{place} {index}"));
            }
        }
        _ => assert_eq!(actual, recorded, "{place}"),
    }
}

#[track_caller]
pub fn assert_values_are_whole(server: &Server, notes: &Value) {
    for (key, value) in notes["values"].as_object().unwrap() {
        let entry = server.read_key("values", key).text;
        let member = format!("\"value\":{},", text(value));
        assert!(entry.contains(&member), "{key}: {entry}");
    }
}
