//! A test's own SQL.

use fencepost_sim::database::Database;
use rusqlite::types::{Value as Cell, ValueRef};
use rusqlite::{Row, params_from_iter};
use serde_json::{Value, json};

/// Runs one statement, and gives its rows as D1 does.
pub fn query(db: &Database, sql: &str, params: &[Value]) -> Result<Value, String> {
    let params = params.iter().map(|param| match param {
        Value::Null => Cell::Null,
        Value::String(text) => Cell::Text(text.clone()),
        number => Cell::Real(number.as_f64().expect("text, a number or null")),
    });
    let rows = db.connection.prepare(sql).and_then(|mut statement| {
        let rows = statement.query_map(params_from_iter(params), object)?;
        rows.collect::<Result<Vec<_>, _>>()
    });
    Ok(json!({"results": rows.map_err(|error| format!("{error}: {sql}"))?}))
}

fn object(row: &Row) -> rusqlite::Result<Value> {
    let field = |name: &str| {
        let value = match row.get_ref(name)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => json!(number),
            ValueRef::Real(number) => json!(number),
            text => json!(text.as_str()?),
        };
        Ok((name.to_owned(), value))
    };
    row.as_ref().column_names().map(field).collect()
}
