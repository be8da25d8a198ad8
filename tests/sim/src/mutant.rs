//! The guard, weakened in one way at a time. A mutant edits statements on their way to SQLite, so
//! none of this is in the Worker.

use fencepost_worker::store::sql::{Sql, Statement};
use rusqlite::Result;

use crate::database::Database;
use crate::{Checkers, Counterexample, Finding, Simulation};

/// How many seeds a checker gets to catch a mutant.
const SEEDS: u64 = 300;

pub struct Mutant {
    pub name: &'static str,
    /// The statement that is changed, by its file under `src/store` and its name.
    file: &'static str,
    from: &'static str,
    to: &'static str,
    /// Whether the write's check also runs ahead, in a transaction of its own.
    checks_early: bool,
}

const fn edit(
    name: &'static str,
    file: &'static str,
    from: &'static str,
    to: &'static str,
) -> Mutant {
    Mutant {
        name,
        file,
        from,
        to,
        checks_early: false,
    }
}

pub static MUTANTS: [Mutant; 12] = [
    edit(
        "no liveness check",
        "write/decide",
        "AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)",
        "",
    ),
    edit(
        "<= for <",
        "write/decide",
        "(s.token, s.seq) < (p.token, p.seq)",
        "(s.token, s.seq) <= (p.token, p.seq)",
    ),
    edit(
        "no secret check",
        "write/decide",
        "AND l.secret_hash = p.secret_hash",
        "",
    ),
    edit(
        "a counter per lease",
        "acquire/decide",
        "max(last_token + 1,",
        "max(coalesce(last_granted, 0) + 1,",
    ),
    edit(
        "no clock floor",
        "acquire/decide",
        "max(last_token + 1, now * 1000)",
        "last_token + 1",
    ),
    Mutant {
        checks_early: true,
        ..edit(
            "check and write in two steps",
            "write/decide",
            "FROM admitted a",
            "FROM (SELECT * FROM checked WHERE nonce = :nonce) a",
        )
    },
    edit(
        "then rerun on a replay",
        "write/then_renew",
        "s.written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.nonce = :nonce",
        "(SELECT now FROM clock) AS written_at FROM presented p CROSS JOIN state s ON s.lease = p.lease AND s.key = p.first_key WHERE s.digest = p.digest",
    ),
    edit(
        "a write at the deadline",
        "write/decide",
        "l.expires_at > (SELECT now FROM clock)",
        "l.expires_at >= (SELECT now FROM clock)",
    ),
    edit(
        "a held lease is granted",
        "acquire/decide",
        "NOT IN (SELECT name FROM blocker)",
        "NOT NULL",
    ),
    edit(
        "directories ignored",
        "acquire/decide",
        "x'f5', x'01')",
        "x'01', x'01')",
    ),
    edit(
        "a late revoke ends the successor",
        "end/decide",
        "AND leases.token = p.token",
        "",
    ),
    edit(
        "expiry by a fast clock",
        "clean_up/sweep",
        "expires_at <= (SELECT now FROM clock)",
        "expires_at <= (SELECT now + 1000 FROM clock)",
    ),
];

impl Mutant {
    /// The first history, shrunk, in which `checkers` object to this mutant.
    pub fn catch(&'static self, checkers: Checkers) -> Option<Counterexample> {
        let finding = self.find(checkers)?;
        Some(Simulation::new(Some(self), checkers).explain(finding))
    }

    /// The same without shrinking.
    pub fn find(&'static self, checkers: Checkers) -> Option<Finding> {
        let mut simulation = Simulation::new(Some(self), checkers);
        let caught = (0..SEEDS).find_map(|seed| simulation.search(seed).err())?;
        let by_a_checker = ["model", "guarantee"]
            .iter()
            .any(|checker| caught.objection.starts_with(checker));
        assert!(
            by_a_checker,
            "mutant \"{}\" does not run: {}",
            self.name, caught.objection
        );
        Some(caught)
    }

    /// The weakened text of a statement, if this mutant changes it.
    pub(crate) fn rewrite(&self, sql: &Sql) -> Option<String> {
        self.targets(sql).then(|| {
            let (before, after) = self.split(sql, self.from);
            format!("{before}{}{after}", numbered(sql, self.to))
        })
    }

    /// Runs the checks of the writes among `statements` and commits their verdicts, so that the
    /// requests ahead of a write in its batch come between its check and its change.
    pub(crate) fn run_early(&self, db: &Database, statements: &[&Statement]) -> Result<()> {
        for statement in statements
            .iter()
            .filter(|statement| self.checks_early && self.targets(statement.sql))
        {
            let (check, _) = self.split(statement.sql, "INSERT INTO state");
            let keep = numbered(
                statement.sql,
                "INSERT INTO checked SELECT :nonce, * FROM admitted",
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

    fn targets(&self, sql: &Sql) -> bool {
        sql.name == self.file
    }

    /// The text on either side of `pattern`. It panics rather than leave the guard whole.
    fn split<'a>(&self, sql: &'a Sql, pattern: &str) -> (&'a str, &'a str) {
        match sql
            .text()
            .split(&numbered(sql, pattern))
            .collect::<Vec<_>>()[..]
        {
            [before, after] => (before, after),
            _ => panic!(
                "mutant \"{}\": `{pattern}` must occur exactly once in the statement {}",
                self.name, self.file
            ),
        }
    }
}

/// `text` with the statement's number for `:nonce`.
fn numbered(sql: &Sql, text: &str) -> String {
    match sql.parameters().iter().position(|&name| name == "nonce") {
        Some(index) => text.replace(":nonce", &format!("+?{}", index + 1)),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "must occur exactly once")]
    fn a_mutant_whose_pattern_has_left_the_sql_fails_loudly() {
        static OUTDATED: Mutant = edit("outdated", "acquire/decide", "no such text", "");
        OUTDATED.catch(Checkers::Both);
    }
}
