//! The model's view of the clock.

/// One way in which a call may have met the clock.
///
/// A call reads the clock once for its decision, and again for each later stage: to time a place or
/// a reservation, to record an expiry, to word the answer. All readings are equal unless the clock
/// moved during the transaction.
#[derive(Clone)]
pub struct Moment<'a> {
    /// What the clock showed, in order.
    instants: &'a [i64],
    /// Before which of the call's readings each move of the clock came. Any other came after them all.
    moves: Vec<usize>,
    readings: usize,
    pub sharing: Sharing,
}

/// What it may mean for a call that it shares statements with others.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    None,
    /// A write that records an expiry leaves the waiters and the lease's task to find that out for
    /// themselves. Beside a write that ends a grant, it may tell them at once.
    TellsWaiters,
    TellsTasksToo,
    /// Claims that go together bring their queue up to date only once.
    IsSettled,
}

impl<'a> Moment<'a> {
    /// The ways in which the clock moves only after the call.
    pub fn first(instants: &'a [i64], sharings: &[Sharing]) -> Vec<Self> {
        let way = |&sharing| Self {
            instants,
            moves: Vec::new(),
            readings: 0,
            sharing,
        };
        sharings.iter().map(way).collect()
    }

    /// Once a call has been applied: the ways in which the next move came before one of its readings.
    pub fn variants(&self) -> impl Iterator<Item = Self> {
        let has_move = self.moves.len() + 1 < self.instants.len();
        let readings = self.moves.last().copied().unwrap_or(0)..self.readings;
        readings.filter(move |_| has_move).map(|reading| Self {
            moves: [&self.moves[..], &[reading]].concat(),
            readings: 0,
            ..*self
        })
    }

    pub fn read(&mut self) -> i64 {
        self.readings += 1;
        self.last()
    }

    /// The latest reading again.
    pub fn last(&self) -> i64 {
        self.instants[self.moves.partition_point(|&before| before < self.readings)]
    }

    /// The earliest and the latest instant, between which the call's events are dated.
    pub fn span(&self) -> (i64, i64) {
        let widen = |(low, high): (i64, i64), &instant| (low.min(instant), high.max(instant));
        self.instants.iter().fold((i64::MAX, i64::MIN), widen)
    }
}
