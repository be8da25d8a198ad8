//! One lease as a sequential object, for the linearizability checker.
//!
//! Expiry is a step that nobody asks for. It is taken when an answer depends on it, and only if
//! that answer came after the latest deadline that the holder was promised.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::history::{Contents, Refusal};

pub fn digest(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[derive(Clone, Debug)]
pub enum Action {
    Grant {
        holder: u64,
        token: u64,
        previous_token: u64,
        expires_at: i64,
    },
    SeeHolder(u64),
    /// A renewal, or a check, which promises no deadline.
    SeeLive {
        token: u64,
        until: i64,
    },
    Write {
        token: u64,
        seq: u64,
        contents: u64,
        release: bool,
    },
    Release {
        token: u64,
    },
    Refuse {
        token: u64,
        refusal: Refusal,
    },
    Read(u64),
    /// Comes after every answered operation.
    Finish,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub action: Action,
    /// The wall clock when it was answered. An open step has none: it may happen at any time after
    /// it was sent, or never.
    pub by_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Status {
    Live { until: i64 },
    Released,
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State {
    /// 0 before the first grant.
    token: u64,
    holder: u64,
    status: Status,
    seq: u64,
    contents: u64,
    finished: bool,
}

impl State {
    /// The state with no live grant, if it can be reached by then.
    fn ended(self, by_ms: Option<i64>) -> Option<Self> {
        match self.status {
            Status::Live { until }
                if by_ms.is_some_and(|ms| ms + super::CLOCK_SLACK_MS < until) =>
            {
                None
            }
            Status::Live { .. } => Some(Self {
                status: Status::Expired,
                ..self
            }),
            _ => Some(self),
        }
    }

    fn deadline_of(self, token: u64) -> Option<i64> {
        match self.status {
            Status::Live { until } if token == self.token => Some(until),
            _ => None,
        }
    }

    fn after(self, step: &Step) -> Option<Self> {
        // To be placed after the finish is how an open step never happens.
        if self.finished {
            return step.by_ms.is_none().then_some(self);
        }
        match step.action {
            Action::Grant {
                holder,
                token,
                previous_token,
                expires_at,
            } => {
                let free = self.ended(step.by_ms)?;
                let status = Status::Live { until: expires_at };
                (previous_token == self.token && token > self.token).then_some(Self {
                    token,
                    holder,
                    status,
                    seq: 0,
                    ..free
                })
            }
            Action::SeeHolder(holder) => {
                self.deadline_of(self.token)?;
                (holder == self.holder).then_some(self)
            }
            Action::SeeLive { token, until } => {
                let until = until.max(self.deadline_of(token)?);
                Some(Self {
                    status: Status::Live { until },
                    ..self
                })
            }
            Action::Write {
                token,
                seq,
                contents,
                release,
            } => {
                self.deadline_of(token)?;
                let status = if release {
                    Status::Released
                } else {
                    self.status
                };
                (seq > self.seq).then_some(Self {
                    seq,
                    contents,
                    status,
                    ..self
                })
            }
            Action::Release { token } => {
                self.deadline_of(token)?;
                Some(Self {
                    status: Status::Released,
                    ..self
                })
            }
            Action::Refuse { token, refusal } => {
                let ending = match refusal {
                    Refusal::StaleToken => return (token < self.token).then_some(self),
                    Refusal::LeaseExpired => Status::Expired,
                    Refusal::LeaseReleased => Status::Released,
                };
                let ended = self.ended(step.by_ms)?;
                (token == self.token && ended.status == ending).then_some(ended)
            }
            Action::Read(contents) => (contents == self.contents).then_some(self),
            Action::Finish => Some(Self {
                finished: true,
                ..self
            }),
        }
    }
}

#[derive(Clone)]
pub struct Lease;

impl porcupine_rs::Model for Lease {
    type State = State;
    type Op = Step;
    type Metadata = ();

    fn init() -> State {
        State {
            token: 0,
            holder: 0,
            status: Status::Released,
            seq: 0,
            contents: digest(Contents::default()),
            finished: false,
        }
    }

    fn step(state: &State, step: &Step) -> (bool, State) {
        let next = state.after(step);
        (next.is_some(), next.unwrap_or(*state))
    }
}
