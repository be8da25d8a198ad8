//! Holds each statement to the migrations, and to the types that its file declares.

use anyhow::{Context, Result, bail};
use rusqlite::Connection;

use super::parse::{Field, File, Statement, regex};

pub fn file(database: &Connection, file: &File) -> Result<()> {
    for statement in &file.statements {
        columns(database, file, statement)
            .and_then(|()| json_keys(file, statement))
            .and_then(|()| plan(database, statement))
            .with_context(|| format!("@statement {}", statement.name))?;
    }
    Ok(())
}

/// SQLite accepts the statement, and it returns exactly the columns of its row.
fn columns(database: &Connection, file: &File, statement: &Statement) -> Result<()> {
    let prepared = database.prepare(&statement.text)?;
    let declared: &[Field] = match &statement.returns {
        Some((_, row)) => {
            &file
                .shapes
                .get(row)
                .context("no @row has this name")?
                .fields
        }
        None => &[],
    };
    let found: Vec<_> = prepared.column_names().collect();
    if !declared.iter().map(|field| &field.name).eq(&found) {
        bail!("it returns the columns {found:?}, which are not its row's");
    }
    for (column, Field { name, kind }) in prepared.columns().zip(declared) {
        let is_number = ["integer", "signed", "flag"].contains(&kind.trim_end_matches('?'));
        if let Some(stored) = column.decl_type()
            && (stored == "INTEGER") != is_number
        {
            bail!("{name} is {stored} in its table, and {kind} in its row");
        }
    }
    Ok(())
}

/// Nearly every grant has the same `share`, so a search by that alone reads them all.
fn plan(database: &Connection, statement: &Statement) -> Result<()> {
    let mut plan = database.prepare(&format!("EXPLAIN QUERY PLAN {}", statement.text))?;
    let mut steps = plan.raw_query();
    while let Some(step) = steps.next()? {
        let step: String = step.get("detail")?;
        if step.ends_with("(share=?)") || step.ends_with("(shared=?)") {
            bail!("it would read every lease: {step}");
        }
    }
    Ok(())
}

/// JSON is read by key, and only by keys that an object in the parameters has.
fn json_keys(file: &File, statement: &Statement) -> Result<()> {
    if regex(r"->>? \d").is_match(&statement.text) {
        bail!("it reads JSON by position");
    }
    let mut fields: Vec<&Field> = statement.params.iter().collect();
    let mut keys = Vec::new();
    while let Some(field) = fields.pop() {
        if let Some(shape) = file
            .shapes
            .get(field.kind.trim_matches(|c| "[]{}?".contains(c)))
        {
            keys.extend(shape.fields.iter().map(|field| field.name.as_str()));
            fields.extend(&shape.fields);
        }
    }
    for path in regex(r"->>? '(?:\$\.)?([^']*)'").captures_iter(&statement.text) {
        if let Some(key) = path[1].split('.').find(|key| !keys.contains(key)) {
            bail!("no @object among its parameters has the key {key}");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "
-- @object Grant lease text
-- @param grants [Grant]
-- @row Found token integer, found flag
-- @statement find returns one Found
SELECT token, 1 AS found FROM json_each(:grants) JOIN leases ON name = value ->> 'lease';";

    fn checked(source: &str) -> Result<()> {
        let database = Connection::open_in_memory()?;
        database.execute_batch(
            "CREATE TABLE leases (share, name TEXT, token INTEGER, UNIQUE (share, name))",
        )?;
        file(&database, &File::parse("test", source, &File::default())?)
    }

    #[test]
    fn each_kind_of_slip_is_named_before_anything_runs() {
        checked(GOOD).unwrap();
        for (from, to, complaint) in [
            ("(:grants)", "(:grant)", "no @param declares :grant"),
            ("AS found", "AS fund", "which are not its row's"),
            ("ON name", "ON nam", "no such column"),
            ("token integer", "token text", "INTEGER in its table"),
            ("'lease'", "'leese'", "has the key leese"),
            ("'lease'", "0", "by position"),
            ("ON name", "ON share = 0 AND +name", "read every lease"),
        ] {
            let error = format!("{:#}", checked(&GOOD.replace(from, to)).unwrap_err());
            assert!(error.contains(complaint), "{to}: {error}");
        }
    }
}
