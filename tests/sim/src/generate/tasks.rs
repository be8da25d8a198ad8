//! Tasks to add, and what an operator does with a queue.

use serde_json::Value;

use super::operator::{PREFIXES, principal};
use super::{Dice, KEYS};
use crate::call::{
    Action, Age, Ask, Call, Change, Enqueue, Name, NewTask, Presented, Secret, SetQueue, Suspend,
    Token, intern, overlap,
};
use crate::database::EPOCH;
use crate::model::STATUSES;

/// The second lies among the other leases, so that holding a directory can pause it.
pub const QUEUES: [Name; 2] = ["q/", "r/s/"];
const IDS: [Name; 7] = ["1", "2", "3", "4", "5", "6", "x"];
/// The other leases that a task may need, in order of name.
const NEEDS: [Name; 5] = ["a", "b", "r/", "r/%", "r/s2"];

impl Dice {
    pub fn queue(&mut self) -> Name {
        self.queues[self.rng.usize(..self.queues.len())]
    }

    pub fn task(&mut self, queue: Name) -> Name {
        self.tasks(queue, 1)[0]
    }

    pub fn tasks(&mut self, queue: Name, most: usize) -> Vec<Name> {
        let ids = self.some(&IDS, most);
        ids.into_iter()
            .map(|id| intern(&format!("{queue}{id}")))
            .collect()
    }
}

/// What a worker that has found no task does about that: it makes room for more, or adds some.
pub fn replenish(queue: Name, counts: &Value, dice: &mut Dice) -> Ask {
    let finished = STATUSES[4..]
        .iter()
        .filter_map(|status| counts[status].as_u64());
    if finished.sum::<u64>() < 3 {
        return Ask::Enqueue(enqueue(queue, dice));
    }
    change(Action::Purge, &STATUSES[4..], queue, dice)
}

pub fn enqueue(queue: Name, dice: &mut Dice) -> Enqueue {
    let names = dice.tasks(queue, 5);
    let task = |(index, &lease)| {
        let after = match dice.rng.u32(..100) {
            0..25 if index > 0 => dice.some(&names[..index], 2),
            25..30 => dice.tasks(queue, 1),
            _ => Vec::new(),
        };
        let mut with = if dice.chance(dice.needy) {
            dice.some(&NEEDS, 2)
        } else {
            Vec::new()
        };
        if !with.is_empty() && dice.chance(dice.chained) {
            let tasks = dice.tasks(QUEUES[usize::from(queue == QUEUES[0])], with.len());
            with.splice(..tasks.len(), tasks);
        }
        with.retain(|need| !overlap(need, queue));
        with.sort_unstable();
        NewTask {
            lease,
            payload: dice.chance(40).then(|| dice.fresh_value()),
            priority: dice.pick(&[0, 0, 0, 1, -1]),
            delay_ms: dice.pick(&[0, 0, 0, 0, 1000, 3000]),
            after,
            with,
            max_attempts: dice.pick(&[1, 2, 2, 3]),
            retry_ms: dice.pick(&[0, 1000, 1000]),
        }
    };
    let tasks = names.iter().enumerate().map(task).collect();
    Enqueue {
        queue,
        tasks,
        keeps_existing: dice.chance(80),
    }
}

/// Waits for a time, for children, for other tasks or for a plain lease.
pub fn suspend(grant: Presented, dice: &mut Dice) -> Suspend {
    let children = dice.chance(35).then(|| enqueue(dice.queue(), dice));
    let own = children.iter().flat_map(|it| &it.tasks).map(|it| it.lease);
    let mut until: Vec<_> = own.take(2).collect();
    while dice.chance(45) {
        until.push(dice.name());
    }
    until.retain(|name| !grant.leases.contains(name));
    Suspend {
        grant,
        delay_ms: dice.chance(50).then(|| dice.pick(&[0, 1000, 3000, 12_000])),
        until,
        children,
    }
}

fn settings(queue: Name, dice: &mut Dice) -> SetQueue {
    SetQueue {
        queue,
        paused: dice.chance(60).then(|| dice.chance(25)),
        concurrency: dice.chance(50).then(|| dice.rng.usize(..=3)),
        rate: (dice.has_steady_clock && dice.chance(50))
            .then(|| dice.pick(&[(0, 0), (1, 1000), (2, 3000), (3, 2000)])),
        keep_ms: dice.chance(40).then(|| dice.pick(&[0, 1000, 5000])),
    }
}

pub fn request(dice: &mut Dice, seen: &[(Name, Secret)]) -> Call {
    let queue = dice.queue();
    let mut ask = match dice.rng.u32(..100) {
        _ if dice.chance(dice.limiting) => Ask::SetQueue(settings(queue, dice)),
        0..35 => Ask::Enqueue(enqueue(queue, dice)),
        35..50 => {
            let task = dice.chance(20).then(|| dice.task(queue));
            Ask::Tasks {
                queue,
                task,
                status: (task.is_none() && dice.chance(50)).then(|| dice.pick(&STATUSES)),
                key: dice.chance(50).then(|| dice.pick(&KEYS)),
            }
        }
        50..56 => Ask::Queues {
            prefix: dice.pick(&PREFIXES),
        },
        56..66 => change(
            Action::Retry,
            &["failed", "cancelled", "delayed"],
            queue,
            dice,
        ),
        66..74 => change(Action::Cancel, &STATUSES[..4], queue, dice),
        _ => change(Action::Purge, &STATUSES[4..], queue, dice),
    };
    if let Ask::Change(change) = &mut ask
        && dice.chance(40)
    {
        let latest = |task: &Name| {
            let mut own = seen.iter().rev().filter(|(name, _)| name == task);
            (own.nth(dice.pick(&[0, 0, 0, 1]))).map(|&(_, secret)| Token::of(secret))
        };
        change.tokens = change.tasks.iter().map(latest).collect();
    }
    Call {
        by: principal(dice),
        ask,
    }
}

fn change(action: Action, statuses: &[Name], queue: Name, dice: &mut Dice) -> Ask {
    let by_name = dice.chance(if action == Action::Purge { 20 } else { 50 });
    Ask::Change(Change {
        action,
        queue,
        tasks: if by_name {
            dice.tasks(queue, 3)
        } else {
            Vec::new()
        },
        tokens: Vec::new(),
        status: (!by_name && dice.chance(40)).then(|| dice.pick(statuses)),
        age: match dice.rng.u32(..100) {
            _ if action != Action::Purge => Age::Any,
            0..15 => Age::AtLeast(dice.duration()),
            15..25 => Age::FinishedBy(EPOCH + 1000 * dice.rng.i64(0..60)),
            _ => Age::Any,
        },
    })
}
