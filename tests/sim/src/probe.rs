//! The last requests of a history. The faults have stopped, everybody has gone, and clean-up does not
//! run. Whatever they have left behind, newcomers must get on.

use serde_json::Value;

use crate::call::{Acquire, Ask, Call, Form, Name, ROOT, Secret};
use crate::guarantees::{A_TASK_IS_CLAIMED, A_WAITER_IS_SERVED, require};
use crate::history::Event;
use crate::judge::Objection;
use crate::world::World;

/// A worker calls again while it is told `more`, but the few tasks of a history need few steps.
const CALLS: usize = 3;

impl World<'_> {
    pub fn probe(&mut self) -> Result<(), Objection> {
        let tables = self.judge.tables.clone();
        let rows = tables.leases.values();
        let deadlines = rows.flat_map(|row| [row.expires_at, row.reserved.map_or(0, |it| it.1)]);
        let last = deadlines
            .chain(tables.places.iter().map(|place| place.lapses_at))
            .max();
        self.happen(&Event::Clock((last.unwrap_or(0) - self.now()).max(0)))?;

        let mut secrets = (1..).map(|number| Secret(u32::MAX - number));
        let mut ask = |form, name: Name, wait_ms| Acquire {
            wait_ms,
            ..Acquire::plain(
                form,
                &[name],
                "newcomer",
                secrets.next().expect("there is no last one"),
            )
        };
        // The first is granted at once, and the second when that grant has run out.
        let mut left = tables
            .leases
            .iter()
            .filter(|(slot, _)| !tables.tasks.contains_key(slot.0));
        if let Some(((name, _), _)) =
            left.find(|(_, row)| row.ended.is_none() || row.reserved.is_some())
        {
            for wait_ms in [0, 2000] {
                let answer = self.ask(ask(Form::One, name, wait_ms))?;
                let is_served = [None, Some("moved"), Some("lease_completed")]
                    .contains(&answer["code"].as_str());
                let verdict = require(is_served, || {
                    format!("a newcomer to {name} was told {answer}")
                });
                self.judge.checkers.uphold(A_WAITER_IS_SERVED, verdict)?;
            }
            self.happen(&Event::Clock(1000))?;
        }
        for &queue in tables.queues.keys() {
            let mut answer = Value::Null;
            let is_open = |answer: &Value| {
                answer.is_null() || answer["more"] == true || answer["code"] == "unavailable"
            };
            for _ in 0..CALLS {
                if is_open(&answer) {
                    answer = self.ask(Acquire {
                        limit: Some(7),
                        ..ask(Form::Queue, queue, 0)
                    })?;
                }
            }
            let verdict = require(!is_open(&answer), || {
                format!("a worker of {queue} is still told {answer}")
            });
            self.judge.checkers.uphold(A_TASK_IS_CLAIMED, verdict)?;
        }
        Ok(())
    }

    /// The response to `acquire`, or null if it has none at the end of its wait.
    fn ask(&mut self, acquire: Acquire) -> Result<Value, Objection> {
        self.answered.clear();
        let wait_ms = acquire.wait_ms;
        self.happen(&Event::send(Call {
            by: ROOT,
            ask: Ask::Acquire(acquire),
        }))?;
        if wait_ms > 0 {
            self.happen(&Event::Clock(wait_ms))?;
        }
        Ok(self
            .answered
            .pop()
            .map(|(_, answer)| answer)
            .unwrap_or_default())
    }
}
