//! The guard, weakened in one way at a time. A mutant edits statements on their way to SQLite, so
//! none of this is in the Worker.

mod list;

use fencepost_worker::store::sql::{Sql, Statement};
use rusqlite::Result;

use self::list::WRITE;
pub use self::list::{CARELESS_CHOICE, MUTANTS};
use crate::database::Database;
use crate::{Checkers, Counterexample, Finding, Simulation};

/// How many seeds a checker gets to catch a mutant.
pub const SEEDS: u64 = 300;

pub struct Mutant {
    pub name: &'static str,
    /// The promise whose invariant must catch it.
    pub breaks: &'static str,
    edits: &'static [Edit],
    /// Whether the write's check also runs ahead, in a transaction of its own.
    checks_early: bool,
}

/// A view, or a statement by its file under `src/store` and its name; a pattern in it; and what replaces that.
type Edit = (&'static str, &'static str, &'static str);

pub const fn mutant(breaks: &'static str, name: &'static str, edits: &'static [Edit]) -> Mutant {
    Mutant {
        name,
        breaks,
        edits,
        checks_early: false,
    }
}

impl Mutant {
    /// The first history, shrunk, in which `checkers` object to this mutant.
    pub fn catch(&'static self, checkers: Checkers) -> Option<Counterexample> {
        let finding = self.find(checkers)?;
        Some(Simulation::new(Some(self), checkers).explain(finding))
    }

    /// The same without shrinking.
    pub fn find(&'static self, checkers: Checkers) -> Option<Finding> {
        let mut simulation = Simulation::new(Some(self), checkers);
        (0..SEEDS).find_map(|seed| simulation.search(seed).err())
    }

    /// Where `checkers` first object to it and why, on a simulation that has its statements compiled already.
    pub fn objection(
        &'static self,
        simulation: &mut Simulation,
        checkers: Checkers,
    ) -> Option<String> {
        simulation.weaken(self, checkers);
        let seed = |simulation: &mut Simulation, seed| {
            let finding = simulation.search(seed).err()?;
            Some((format!("seed {seed}"), finding.objection))
        };
        let (place, why) = seed(simulation, 0)
            .or_else(|| Some(("a script".into(), simulation.run_scripts().err()?)))
            .or_else(|| (1..SEEDS).find_map(|number| seed(simulation, number)))?;
        let mut lines = why.lines();
        let line = lines.find(|line| line.starts_with("model") || line.starts_with("guarantee"));
        let line = line.unwrap_or_else(|| panic!("mutant \"{}\" does not run: {why}", self.name));
        Some(format!("{place} by {line}"))
    }

    /// The weakened text of a statement, if this mutant changes it. It panics rather than leave the guard whole.
    pub(crate) fn rewrite(&self, sql: &Sql) -> Option<String> {
        let edits = self
            .edits
            .iter()
            .filter(|(statement, ..)| *statement == sql.name);
        edits.fold(None, |text: Option<String>, (_, pattern, replacement)| {
            let (text, numbered_pattern) = (
                text.as_deref().unwrap_or(sql.text()),
                numbered(sql, pattern),
            );
            assert!(
                text.contains(&numbered_pattern),
                "mutant \"{}\": `{pattern}` has left the statement {}",
                self.name,
                sql.name
            );
            Some(text.replace(&numbered_pattern, &numbered(sql, replacement)))
        })
    }

    /// Runs the checks of the writes among `statements` and commits their verdicts, so that the
    /// requests ahead of a write in its batch come between its check and its change.
    pub(crate) fn run_early(&self, db: &Database, statements: &[&Statement]) -> Result<()> {
        for statement in statements
            .iter()
            .filter(|statement| self.checks_early && statement.sql.name == WRITE)
        {
            let (check, _) =
                (statement.sql.text().split_once("INSERT INTO state")).expect("the write inserts");
            let keep = numbered(
                statement.sql,
                "INSERT INTO checked SELECT :nonce, lease, token, seq, digest, request, holder FROM admitted",
            );
            db.run(&format!("{check}{keep}"), statement)?;
        }
        Ok(())
    }

    /// Makes room for those verdicts, and drops any of an earlier run.
    pub(crate) fn reset(db: &Database) -> Result<()> {
        db.execute("CREATE TEMP TABLE IF NOT EXISTS checked (nonce, lease, token, seq, digest, request, holder)")?;
        db.execute("DELETE FROM checked")
    }

    /// Weakens the views that this mutant changes, and gives the SQL that puts them back.
    pub(crate) fn weaken_views(&self, db: &Database) -> Result<String> {
        let mut undo = String::new();
        for (view, pattern, replacement) in self.edits.iter().filter(|edit| !edit.0.contains('/')) {
            let find = "SELECT sql FROM sqlite_schema WHERE name = ?";
            let sql: String = db.connection.query_row(find, [view], |row| row.get(0))?;
            assert!(
                sql.contains(pattern),
                "mutant \"{}\": `{pattern}` has left the view {view}",
                self.name
            );
            let weakened = sql.replace(pattern, replacement);
            db.connection
                .execute_batch(&format!("DROP VIEW {view}; {weakened}"))?;
            undo = format!("DROP VIEW {view}; {sql}; {undo}");
        }
        Ok(undo)
    }
}

/// `text` with the statement's number for each `:name`.
fn numbered(sql: &Sql, text: &str) -> String {
    let mut parts = text.split(':');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |numbered, part| {
        let length = part.find(|c: char| !c.is_alphanumeric() && c != '_');
        let (name, rest) = part.split_at(length.unwrap_or(part.len()));
        let index = sql.parameters().iter().position(|&other| other == name);
        let index =
            index.unwrap_or_else(|| panic!("`:{name}` has left the statement {}", sql.name));
        format!("{numbered}+?{}{rest}", index + 1)
    })
}
