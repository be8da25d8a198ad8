//! The guard, weakened in one way at a time. A mutant edits statements on their way to SQLite, so
//! none of this is in the Worker.

use fencepost_worker::store::sql::{Sql, Statement};
use rusqlite::Result;

use crate::database::Database;
use crate::{Checkers, Counterexample, Finding, Simulation};

/// How many seeds a checker gets to catch a mutant.
pub const SEEDS: u64 = 300;

pub struct Mutant {
    pub name: &'static str,
    edits: &'static [Edit],
    /// Whether the write's check also runs ahead, in a transaction of its own.
    checks_early: bool,
}

/// A statement, by its file under `src/store` and its name; a pattern in it; and what replaces that.
type Edit = (&'static str, &'static str, &'static str);

const fn mutant(name: &'static str, edits: &'static [Edit]) -> Mutant {
    Mutant {
        name,
        edits,
        checks_early: false,
    }
}

const WRITE: &str = "write/decide";
const ACQUIRE: &str = "acquire/decide";

#[rustfmt::skip]
pub static MUTANTS: &[Mutant] = &[
    mutant("no liveness check", &[(WRITE, "p.token AND l.ended IS NULL AND l.expires_at > (SELECT now FROM clock)", "p.token")]),
    mutant("<= for <", &[(WRITE, "< (p.token, p.seq)", "<= (p.token, p.seq)")]),
    mutant("no secret check", &[(WRITE, "AND l.secret_hash = p.secret_hash", "")]),
    mutant("a counter per lease", &[(ACQUIRE, "max(last_token + 1,", "max(coalesce((SELECT token FROM leases WHERE name = m.name), 0) + 1,")]),
    mutant("no clock floor", &[(ACQUIRE, "now * 1000", "0")]),
    Mutant {
        checks_early: true,
        ..mutant("check and write in two steps", &[(WRITE, "FROM admitted a", "FROM (SELECT * FROM checked WHERE nonce = :nonce) a")])
    },
    mutant("then rerun on a replay", &[
        ("write/then_renew", "s.nonce = :nonce", "s.digest = p.digest"),
        ("write/then_renew", "a.written_at", "(SELECT now FROM clock)"),
    ]),
    mutant("a write at the deadline", &[(WRITE, "l.expires_at >", "l.expires_at >=")]),
    mutant("a held lease is granted", &[(ACQUIRE, "NOT (:takeover AND", "NOT (1 OR")]),
    mutant("directories ignored", &[(ACQUIRE, "x'f5', x'02')", "x'02', x'02')")]),
    mutant("a late revoke ends the successor", &[("end/decide", "AND l.token = p.token", "")]),
    mutant("expiry by a fast clock", &[("clean_up/sweep", "FROM clock)", "+ 1000 FROM clock)")]),
    mutant("a write after a recovery", &[(WRITE, "SELECT recovered_token", "SELECT 0")]),
    mutant("shared grants ignored", &[(ACQUIRE, "WHERE NOT :shared", "WHERE 0")]),
    mutant("a write under a shared grant", &[(WRITE, "l.name = p.lease", "coalesce(l.shares, l.name) = p.lease")]),
    mutant("check ignores the secret", &[("check/answer", "p.secret_hash != l.secret_hash", "0")]),
    mutant("check takes any grant as covering", &[("check/answer", "l.name = coalesce(", "l.token = p.token OR l.name = coalesce(")]),
    mutant("a commit applies in part", &[(WRITE, "NOT :together", "1")]),
    mutant("a commit ignores its holds", &[(WRITE, "iif(p.seq IS NOT NULL,", "p.seq IS NOT NULL AND iif(1,")]),
    mutant("a closed prefix ignored", &[(ACQUIRE, "FROM closed c", "FROM (SELECT * FROM closed LIMIT 0) c")]),
    mutant("a dead worker's task is dropped", &[("settle/follow_grants", "THEN 'delayed'", "THEN 'failed'")]),
    mutant("a completed task is claimed again", &[
        (ACQUIRE, "ended = 'completed'", "ended = ''"),
        (ACQUIRE, "'delayed', 'running')", "'delayed', 'running', 'completed')"),
    ]),
    mutant("dependencies ignored", &[("enqueue/decide", "THEN 'blocked'", "THEN 'ready'")]),
    mutant("one attempt too many", &[("end/fail_task", ">= t.max_attempts", "> t.max_attempts")]),
    mutant("a stale worker's follow-up", &[("enqueue/decide", "AND nonce = :write_nonce", "")]),
];

impl Mutant {
    /// The first history, shrunk, in which `checkers` object to this mutant.
    pub fn catch(&'static self, checkers: Checkers) -> Option<Counterexample> {
        let finding = self.find(checkers)?;
        Some(Simulation::new(Some(self), checkers).explain(finding))
    }

    /// The same without shrinking.
    pub fn find(&'static self, checkers: Checkers) -> Option<Finding> {
        self.find_with(&mut Simulation::new(None, checkers), 0..SEEDS)
    }

    /// The same among `seeds`, on a simulation that has its statements compiled already.
    pub fn find_with(
        &'static self,
        simulation: &mut Simulation,
        mut seeds: impl Iterator<Item = u64>,
    ) -> Option<Finding> {
        simulation.mutant = Some(self);
        let caught = seeds.find_map(|seed| simulation.search(seed).err())?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "has left the statement")]
    fn a_mutant_whose_pattern_has_left_the_sql_fails_loudly() {
        static OUTDATED: Mutant = mutant("outdated", &[(ACQUIRE, "no such text", "")]);
        OUTDATED.catch(Checkers::Both);
    }
}
