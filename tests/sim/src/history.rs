//! A history: the steps of one run, which can be played again or with some taken out.

use std::fmt;

use crate::call::Call;

/// The text of one of D1's errors.
pub type Error = &'static str;

/// How a round trip to the database goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// It is rolled back after this many statements, or at its last.
    BeforeCommit(usize, Error),
    /// It commits, and the Worker gets an error.
    AfterCommit(Error),
    /// It is held up until an [`Event::Land`]. Meanwhile the Worker gets an error, or hears nothing.
    Stall(Option<Error>),
}

/// The clock moves by `ms` inside a transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slip {
    /// Which gap between two statements, counted round and round.
    pub gap: usize,
    pub ms: i64,
}

/// What befalls one round trip.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fault {
    pub slips: Vec<Slip>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// Requests reach an isolate at the same moment.
    Send { isolate: usize, calls: Vec<Call> },
    /// One request to `/v1/batch` does. Its calls have one caller, are in its scope, and do not wait.
    SendBatch { isolate: usize, calls: Vec<Call> },
    /// So many milliseconds pass. If they are negative, the database's clock alone steps back.
    Clock(i64),
    /// A stalled round trip, counted round and round, reaches the database at last.
    Land(usize),
}

/// An event, and all that the Worker then does before it has to wait.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub event: Event,
    /// For the turn's round trips, in order. Any further ones go well.
    pub faults: Vec<Fault>,
    pub bell_fails: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Play(Turn),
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

impl Event {
    pub fn send(call: Call) -> Self {
        Self::Send {
            isolate: 0,
            calls: vec![call],
        }
    }

    /// The step in which this happens, and its round trips meet `faults`.
    pub fn with(self, faults: impl Into<Vec<Fault>>) -> Step {
        Step::Play(Turn {
            event: self,
            faults: faults.into(),
            bell_fails: false,
        })
    }

    pub fn calls_mut(&mut self) -> Option<&mut Vec<Call>> {
        match self {
            Self::Send { calls, .. } | Self::SendBatch { calls, .. } => Some(calls),
            Self::Clock(_) | Self::Land(_) => None,
        }
    }
}

impl Step {
    /// The same step, with every move of the clock turned forward.
    pub fn forward_only(&self) -> Self {
        let mut step = self.clone();
        if let Self::Play(Turn { event, faults, .. }) = &mut step {
            if let Event::Clock(ms) = event {
                *ms = ms.abs();
            }
            for slip in faults.iter_mut().flat_map(|fault| &mut fault.slips) {
                slip.ms = slip.ms.abs();
            }
        }
        step
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turn = match self {
            Self::Play(turn) => turn,
            Self::Backup => return write!(f, "backup"),
            Self::Restore { .. } => return write!(f, "restore"),
        };
        match turn.event {
            Event::Send { isolate, .. } => write!(f, "to isolate {isolate}"),
            Event::SendBatch { isolate, .. } => write!(f, "to isolate {isolate}, as one batch"),
            Event::Clock(ms) => write!(f, "clock {ms:+} ms"),
            Event::Land(_) => write!(f, "a stalled transaction lands"),
        }?;
        f.write_str(if turn.bell_fails {
            ", the bell failing"
        } else {
            ""
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Slip { gap, ms } in &self.slips {
            write!(f, ", clock {ms:+} ms in gap {gap}")?;
        }
        match self.failure {
            Some(Failure::BeforeCommit(_, error)) => write!(f, ", rolled back with `{error}`"),
            Some(Failure::AfterCommit(error)) => write!(f, ", committed with `{error}`"),
            Some(Failure::Stall(Some(error))) => write!(f, ", stalled with `{error}`"),
            Some(Failure::Stall(None)) => write!(f, ", stalled"),
            None => Ok(()),
        }
    }
}
