//! Deployed D1 splits a migration file itself, and is thrown by things that local D1 accepts.

use fencepost_support::tables::migrations;

/// The first thing in this SQL that `wrangler d1 migrations apply --remote` cannot take.
fn obstacle(sql: &str) -> Option<&'static str> {
    let lines = sql
        .lines()
        .map(|line| line.split_once("--").unwrap_or((line, "")));
    let (code, comments): (Vec<_>, Vec<_>) = lines.unzip();
    let code = code.join("\n").to_uppercase();
    let has_word = |word| {
        code.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|w| w == word)
    };
    let obstacles = [
        (sql.contains('\r'), "a carriage return"),
        (sql.starts_with('\u{feff}'), "a byte order mark"),
        (code.contains("/*"), "a block comment"),
        (
            comments.concat().contains([';', '\'']),
            "a semicolon or quote in a comment",
        ),
        (has_word("TRIGGER"), "a trigger"),
        (has_word("CASE"), "CASE"),
        (has_word("BEGIN") || has_word("COMMIT"), "a transaction"),
        (!sql.trim_end().ends_with(';'), "no final semicolon"),
        (sql.len() > 100_000, "over 100 KB"),
    ];
    obstacles
        .into_iter()
        .find_map(|(found, what)| found.then_some(what))
}

#[test]
fn migrations_hold_nothing_that_remote_d1_splits_wrongly() {
    for (name, sql) in migrations() {
        assert_eq!(obstacle(&sql), None, "{name}");
    }
}

#[test]
fn migrations_are_numbered_without_gaps() {
    for (index, (name, _)) in migrations().iter().enumerate() {
        assert!(
            name.starts_with(&format!("{:04}_", index + 1)) && name.ends_with(".sql"),
            "{name}"
        );
    }
}

#[test]
fn the_check_catches_each_known_obstacle() {
    for sql in [
        "SELECT 1;\r\n",
        "SELECT 1",
        "-- one; two\nSELECT 1;",
        "-- it's\nSELECT 1;",
        "/* ; */ SELECT 1;",
        "select case when 1 then 2 end;",
        "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT 1; END;",
    ] {
        assert!(obstacle(sql).is_some(), "{sql}");
    }
}
