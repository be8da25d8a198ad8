//! Reaches by SQL what would take too long over HTTP: large tables and old rows.

use crate::{Server, json, number, root, text, text_column};

pub const HOUR_MS: u64 = 3_600_000;
pub const DAY_MS: u64 = 24 * HOUR_MS;

/// The name and the SQL of each migration, in order.
pub fn migrations() -> Vec<(String, String)> {
    let files = std::fs::read_dir(root().join("migrations")).unwrap();
    let read = |file: std::fs::DirEntry| {
        let sql = std::fs::read_to_string(file.path()).unwrap();
        (file.file_name().into_string().unwrap(), sql)
    };
    let mut migrations: Vec<_> = files.map(|file| read(file.unwrap())).collect();
    migrations.sort();
    assert!(!migrations.is_empty());
    migrations
}

pub fn table_names(server: &Server) -> Vec<String> {
    let own = "type = 'table' AND name NOT GLOB '_cf*' AND name NOT GLOB 'sqlite*' AND name != 'd1_migrations'";
    text_column(
        &server
            .sql(&format!("SELECT name FROM sqlite_schema WHERE {own}"), &[])
            .into(),
        "name",
    )
}

pub fn rows_in(server: &Server, table: &str) -> u64 {
    number(&server.sql(&format!("SELECT count(*) AS n FROM {table}"), &[])[0]["n"])
}

/// The rows that grow with use, which is all but the tallies of each event type.
pub fn rows_kept(server: &Server) -> u64 {
    let tables = table_names(server);
    tables
        .iter()
        .filter(|table| *table != "tallies")
        .map(|table| rows_in(server, table))
        .sum()
}

/// Inserts `count` copies of the rows whose `name_column` is `name`. `changes` gives the SQL for
/// the columns that differ, in which `i` is the number of the copy.
fn copy_rows(
    server: &Server,
    table: &str,
    (name_column, name): (&str, &str),
    count: u64,
    changes: &[(&str, &str)],
) {
    let columns = text_column(
        &server
            .sql(&format!("PRAGMA table_info({table})"), &[])
            .into(),
        "name",
    );
    let value = |column: &str| match changes.iter().find(|(changed, _)| *changed == column) {
        Some((_, sql)) => (*sql).to_owned(),
        None => column.to_owned(),
    };
    let values: Vec<_> = columns.iter().map(|column| value(column)).collect();
    let sql = format!(
        "WITH RECURSIVE copies (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM copies WHERE i < ?2),
           original AS MATERIALIZED (SELECT * FROM {table} WHERE {name_column} = ?1)
         INSERT INTO {table} SELECT {} FROM copies CROSS JOIN original",
        values.join(", ")
    );
    server.sql(&sql, &[json!(name), json!(count)]);
}

/// Copies all that real operations have left of `lease`, as if `count` more names had been used
/// the same way. The copies are named after it, with `-` and seven digits.
pub fn copy_lease(server: &Server, lease: &str, count: u64) {
    let changes = [
        ("id", "NULL"),
        ("name", "printf('%s-%07d', name, i)"),
        ("lease", "printf('%s-%07d', lease, i)"),
        ("token", "token - i"),
        ("secret_hash", "substr(secret_hash, 8) || printf('%07d', i)"),
    ];
    copy_rows(server, "leases", ("name", lease), count, &changes);
    for table in ["grants", "state", "events"] {
        copy_rows(server, table, ("lease", lease), count, &changes);
    }
}

/// Gives `lease` `count` copies of each of its keys, with `-`, `mark` and seven digits added.
pub fn copy_keys(server: &Server, lease: &str, count: u64, mark: &str) {
    let key = format!("printf('%s-{mark}%07d', key, i)");
    copy_rows(server, "state", ("lease", lease), count, &[("key", &key)]);
}

/// Repeats the history of `lease` `count` times.
pub fn copy_events(server: &Server, lease: &str, count: u64) {
    copy_rows(
        server,
        "events",
        ("lease", lease),
        count,
        &[("id", "NULL"), ("token", "token - i")],
    );
}

/// Copies the task `lease` as it is now, with its grants, its state and what it waits for.
pub fn copy_task(server: &Server, lease: &str, count: u64) {
    let changes = [
        ("id", "NULL"),
        ("lease", "printf('%s-%07d', lease, i)"),
        (
            "names",
            "json_replace(names, '$[0]', printf('%s-%07d', lease, i))",
        ),
    ];
    copy_rows(server, "tasks", ("lease", lease), count, &changes);
    copy_lease(server, lease, count);
    let task = server
        .sql("SELECT * FROM tasks WHERE lease = ?1", &[json!(lease)])
        .remove(0);
    let status = text(&task["status"]);
    let recount = format!("UPDATE queues SET {status} = {status} + ?2 WHERE name = ?1");
    server.sql(&recount, &[task["queue"].clone(), json!(count)]);
    let depend = "INSERT INTO dependencies SELECT d.prerequisite, t.id, d.is_until FROM dependencies d CROSS JOIN tasks t
                  WHERE d.task = ?2 AND t.lease > ?1 || '-' AND t.lease < ?1 || '.'";
    server.sql(depend, &[json!(lease), task["id"].clone()]);
}

/// Puts `count` more waiters behind the place of `holder`, for the same leases. None of them ever calls.
pub fn copy_waiter(server: &Server, holder: &str, count: u64) {
    let changes = [
        ("id", "(SELECT max(id) FROM waiters) + i"),
        ("secret_hash", "secret_hash || i"),
        ("holder", "holder || '-' || i"),
        ("lapses_at", "lapses_at + 3600000"),
    ];
    copy_rows(server, "waiters", ("holder", holder), count, &changes);
}

/// Copies the record of the scoped key called `name`.
pub fn copy_api_key(server: &Server, name: &str, count: u64) {
    let changes = [("id", "id || i"), ("name", "printf('%s-%07d', name, i)")];
    copy_rows(server, "api_keys", ("name", name), count, &changes);
}

/// Moves all that has happened `ms` into the past. Unended grants count as renewed meanwhile.
pub fn age(server: &Server, ms: u64) {
    for sql in [
        "UPDATE events SET at = at - ?1 WHERE type != 'anchor'",
        "UPDATE endings SET at = at - ?1",
        "UPDATE grants SET acquired_at = acquired_at - ?1",
        "UPDATE state SET written_at = written_at - ?1",
        "UPDATE waiters SET since = since - ?1, lapses_at = lapses_at - ?1, called_at = called_at - ?1",
        "UPDATE wants SET roll_called_at = max(0, roll_called_at - ?1)",
        "UPDATE tasks SET due_at = due_at - ?1",
        "UPDATE withdrawals SET lapses_at = lapses_at - ?1",
        "UPDATE idle_queues SET lapses_at = lapses_at - ?1",
        "UPDATE watchers SET lapses_at = lapses_at - ?1",
        "UPDATE api_keys SET expires_at = expires_at - ?1",
        "UPDATE reservations SET expires_at = expires_at - ?1",
        "UPDATE leases SET acquired_at = acquired_at - ?1, expires_at = expires_at - iif(ended IS NULL, 0, ?1)",
    ] {
        server.sql(sql, &[json!(ms)]);
    }
}
