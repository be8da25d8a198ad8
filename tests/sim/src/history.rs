//! A history: the steps of one run, which can be played again or with some taken out.

use std::fmt;

use crate::call::Call;

/// How a round trip to the database goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// It is rolled back after this many statements (at most all of them).
    BeforeCommit(usize),
    /// It commits, and nobody hears of it.
    AfterCommit,
}

/// The clock moves by `ms` inside a transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slip {
    /// Which gap between two statements, counted round and round.
    pub gap: usize,
    pub ms: i64,
}

/// One transaction: one request, or several as group commit joins them.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub calls: Vec<Call>,
    pub slips: Vec<Slip>,
    pub failure: Option<Failure>,
}

impl Batch {
    pub fn of(call: Call) -> Self {
        Self {
            calls: vec![call],
            slips: Vec::new(),
            failure: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Send(Batch),
    /// The clock moves by this many milliseconds, forward or back.
    Clock(i64),
    Backup,
    /// The last backup is put back, `meanwhile` arrive, and the operator calls recover.
    ///
    /// Tokens rise across a restore only if the clock has not run ahead of where it is now. So either
    /// the operator gives a `token_floor`, or the clock first passes its highest reading.
    Restore {
        token_floor: bool,
        meanwhile: Vec<Call>,
    },
}

impl Step {
    /// The same step, with every move of the clock turned forward.
    pub fn forward_only(&self) -> Self {
        let mut step = self.clone();
        match &mut step {
            Self::Clock(ms) => *ms = ms.abs(),
            Self::Send(batch) => batch
                .slips
                .iter_mut()
                .for_each(|slip| slip.ms = slip.ms.abs()),
            Self::Backup | Self::Restore { .. } => {}
        }
        step
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clock(ms) => write!(f, "clock {ms:+} ms"),
            Self::Backup => write!(f, "backup"),
            Self::Restore { .. } => write!(f, "restore"),
            Self::Send(batch) => {
                write!(f, "transaction")?;
                for Slip { gap, ms } in &batch.slips {
                    write!(f, ", clock {ms:+} ms in gap {gap}")?;
                }
                match batch.failure {
                    Some(Failure::BeforeCommit(_)) => write!(f, ", rolled back"),
                    Some(Failure::AfterCommit) => write!(f, ", answers lost"),
                    None => Ok(()),
                }
            }
        }
    }
}
