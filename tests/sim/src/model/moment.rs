//! The model's view of the clock.

use super::Shown;

/// One way in which a call may have met the clock.
///
/// A call reads the clock once for its decision, and again for each later stage: to time a place or
/// a reservation, to record an expiry, to word the answer. All readings are equal unless the clock
/// moved during the transaction.
#[derive(Clone)]
pub struct Moment<'a> {
    /// What the clock showed, in order.
    pub(super) instants: &'a [i64],
    /// Before which of the call's readings each move of the clock came. Any other came after them all.
    moves: Vec<usize>,
    readings: usize,
    pub(super) shown: Shown<'a>,
}

impl<'a> Moment<'a> {
    /// The way in which the clock moves only after the call.
    pub fn first(instants: &'a [i64], shown: Shown<'a>) -> Self {
        Self {
            instants,
            moves: Vec::new(),
            readings: 0,
            shown,
        }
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

    pub fn is_still(&self) -> bool {
        self.instants.len() == 1
    }

    pub fn earliest(&self) -> i64 {
        self.span().0
    }

    pub fn latest(&self) -> i64 {
        self.span().1
    }

    /// The earliest and the latest instant, between which the call's events are dated.
    pub fn span(&self) -> (i64, i64) {
        let widen = |(low, high): (i64, i64), &instant| (low.min(instant), high.max(instant));
        self.instants.iter().fold((i64::MAX, i64::MIN), widen)
    }
}
