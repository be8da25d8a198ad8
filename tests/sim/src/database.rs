//! Native SQLite standing in for D1, with a clock that the simulation sets.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Once};

use fencepost_worker::store::sql::{Param, Statement};
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result, Row, StatementStatus, ffi, params_from_iter};

/// The clock's first reading, in milliseconds.
pub const EPOCH: i64 = 1_798_170_831_527;

pub struct Database {
    pub connection: Connection,
    clock: Arc<AtomicI64>,
    /// The name of each statement that SQLite has had to plan more than once.
    pub replanned: RefCell<BTreeSet<&'static str>>,
}

/// Every row of every table. Taking one fails on a text that is not UTF-8.
#[derive(Clone)]
pub struct Backup(Vec<(String, Vec<Vec<Value>>)>);

impl Database {
    /// An empty database in memory, with the product's migrations applied.
    pub fn open() -> Result<Self> {
        let db = Self::without_tables()?;
        for migration in migrations() {
            db.connection.execute_batch(&migration)?;
        }
        Ok(db)
    }

    pub fn without_tables() -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.set_prepared_statement_cache_capacity(512);
        connection.pragma_update(None, "temp_store", "memory")?;
        let clock = Arc::new(AtomicI64::new(EPOCH));
        let read = Arc::clone(&clock);
        let flags = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
        connection.create_scalar_function("unixepoch", 1, flags, move |_| {
            Ok(read.load(Ordering::Relaxed) as f64 / 1000.0)
        })?;
        Ok(Self {
            connection,
            clock,
            replanned: RefCell::default(),
        })
    }

    pub fn now(&self) -> i64 {
        self.clock.load(Ordering::Relaxed)
    }

    pub fn set_clock(&self, now: i64) {
        self.clock.store(now, Ordering::Relaxed);
    }

    /// A number that moves whenever a row does.
    pub fn changes(&self) -> u64 {
        self.connection.total_changes()
    }

    pub fn bytes(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let bytes = self
            .connection
            .prepare_cached(sql)?
            .query_row([], |row| row.get(0));
        bytes.map(i64::unsigned_abs)
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        self.connection.prepare_cached(sql)?.raw_execute().map(drop)
    }

    pub fn rows<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<C> {
        self.connection
            .prepare_cached(sql)?
            .query_map([], read)?
            .collect()
    }

    /// Runs `sql` with the parameters of `statement`, and gives its rows as D1 does: a JSON array of
    /// objects, in which a whole double looks like an integer.
    pub fn run(&self, sql: &str, statement: &Statement) -> Result<String> {
        let mut prepared = self.connection.prepare_cached(sql)?;
        for (index, param) in (1..=prepared.parameter_count()).zip(&statement.params) {
            match param {
                Param::Null => prepared.raw_bind_parameter(index, Value::Null),
                Param::Number(number) => prepared.raw_bind_parameter(index, number),
                Param::Text(text) => prepared.raw_bind_parameter(index, &**text),
            }?;
        }
        let mut json = String::from("[");
        let mut rows = prepared.raw_query();
        while let Some(row) = rows.next()? {
            if json.len() > 1 {
                json.push(',');
            }
            write_row(&mut json, row)?;
        }
        drop(rows);
        if prepared.get_status(StatementStatus::RePrepare) > 0 {
            self.replanned.borrow_mut().insert(statement.sql.name);
        }
        Ok(json + "]")
    }

    pub fn backup(&self) -> Result<Backup> {
        let tables: Vec<String> = self.rows(
            "SELECT name FROM sqlite_schema WHERE type = 'table'",
            |row| row.get(0),
        )?;
        let values = |row: &Row| {
            (0..row.as_ref().column_count())
                .map(|column| row.get(column))
                .collect()
        };
        let copy = |table: String| {
            // This leaves out generated columns, which cannot be written.
            let sql = format!("SELECT group_concat(name) FROM pragma_table_info('{table}')");
            let columns: String = self.connection.query_row(&sql, [], |row| row.get(0))?;
            let rows = self.rows(&format!("SELECT {columns} FROM {table}"), values)?;
            Ok((table, rows))
        };
        tables
            .into_iter()
            .map(copy)
            .collect::<Result<_>>()
            .map(Backup)
    }

    /// Row by row, because replacing the file would have every statement compiled again.
    pub fn restore(&self, backup: &Backup) -> Result<()> {
        for (table, rows) in &backup.0 {
            self.execute(&format!("DELETE FROM {table}"))?;
            for row in rows {
                let insert = format!(
                    "INSERT INTO {table} VALUES ({})",
                    vec!["?"; row.len()].join(",")
                );
                self.connection
                    .prepare_cached(&insert)?
                    .execute(params_from_iter(row))?;
            }
        }
        Ok(())
    }
}

/// Makes SQLite allocate less and take no global lock. It has no effect once any database is open.
///
/// The Worker's statements open dozens of small temporary tables each, and by default every one of
/// those reserves twenty pages.
pub fn configure_for_speed() {
    static ONCE: Once = Once::new();
    // SAFETY: each option gets arguments of the types that it documents, and no other thread is in
    // SQLite, since the simulation comes through here before it opens anything.
    ONCE.call_once(|| unsafe {
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0);
        ffi::sqlite3_config(
            ffi::SQLITE_CONFIG_PAGECACHE,
            std::ptr::null_mut::<u8>(),
            0,
            0,
        );
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_LOOKASIDE, 1200, 2000);
    });
}

fn write_row(json: &mut String, row: &Row) -> Result<()> {
    for column in 0..row.as_ref().column_count() {
        let (opening, name) = (
            if column == 0 { '{' } else { ',' },
            row.as_ref().column_name(column)?,
        );
        let written = match row.get_ref(column)? {
            ValueRef::Null => write!(json, "{opening}\"{name}\":null"),
            ValueRef::Integer(number) => write!(json, "{opening}\"{name}\":{number}"),
            ValueRef::Real(number) => write!(json, "{opening}\"{name}\":{number}"),
            text => write!(
                json,
                "{opening}\"{name}\":{}",
                serde_json::Value::from(text.as_str()?)
            ),
        };
        written.expect("a string takes any text");
    }
    json.push('}');
    Ok(())
}

fn migrations() -> Vec<String> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../migrations");
    let read = || -> std::io::Result<_> {
        let mut files: Vec<_> = fs::read_dir(&directory)?
            .map(|file| Ok(file?.path()))
            .collect::<std::io::Result<_>>()?;
        files.sort();
        files.iter().map(fs::read_to_string).collect()
    };
    read().unwrap_or_else(|error| panic!("cannot read {}: {error}", directory.display()))
}
