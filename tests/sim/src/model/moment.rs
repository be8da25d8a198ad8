//! The model's view of the clock.

/// When a call takes effect. The fields are equal unless the clock moved during its transaction,
/// and then each is one of the instants that the clock showed, in this order.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// The one instant at which everything is decided.
    pub now: i64,
    /// By when the caller's own place in the queue has lapsed.
    pub lapse: i64,
    /// From when a reservation or a place in the queue is counted.
    pub timer: i64,
    /// As of when the answer gives `remaining_ms`, a list, or the reasons for `held`.
    pub report: i64,
    /// The earliest and the latest instant, between which the call's events are dated.
    pub span: (i64, i64),
}

impl Moment {
    /// Every way to place the readings among `instants`, in order.
    pub fn among(instants: &[i64]) -> Vec<Self> {
        let span = instants
            .iter()
            .fold((i64::MAX, i64::MIN), |(low, high), &instant| {
                (low.min(instant), high.max(instant))
            });
        let from = |first: usize| instants.iter().copied().enumerate().skip(first);
        let mut moments = Vec::new();
        for (index, now) in from(0) {
            for (index, lapse) in from(index) {
                for (index, timer) in from(index) {
                    moments.extend(from(index).map(|(_, report)| Self {
                        now,
                        lapse,
                        timer,
                        report,
                        span,
                    }));
                }
            }
        }
        moments
    }
}
