//! Cuts a failing history down until no step, call or fault can be taken out.

use crate::history::{Event, Fault, Step, Turn};

/// The smallest history found for which `fails` still holds.
pub fn shrink(mut steps: Vec<Step>, mut fails: impl FnMut(&[Step]) -> bool) -> Vec<Step> {
    loop {
        let before = steps.clone();
        drop_runs(&mut steps, &mut fails);
        for index in 0..steps.len() {
            simplify(&mut steps, index, &mut fails);
        }
        merge_clock_steps(&mut steps, &mut fails);
        if steps == before {
            return steps;
        }
    }
}

/// Takes out runs of steps, from half the history down to single ones.
fn drop_runs(steps: &mut Vec<Step>, fails: &mut impl FnMut(&[Step]) -> bool) {
    let mut length = steps.len().div_ceil(2);
    while length > 0 {
        let mut start = 0;
        while start < steps.len() {
            let shorter = [&steps[..start], &steps[(start + length).min(steps.len())..]].concat();
            if fails(&shorter) {
                *steps = shorter;
            } else {
                start += length;
            }
        }
        length /= 2;
    }
}

fn simplify(steps: &mut [Step], index: usize, fails: &mut impl FnMut(&[Step]) -> bool) {
    'again: loop {
        for simpler in simpler_forms(&steps[index]) {
            let original = std::mem::replace(&mut steps[index], simpler);
            if fails(steps) {
                continue 'again;
            }
            steps[index] = original;
        }
        return;
    }
}

fn merge_clock_steps(steps: &mut Vec<Step>, fails: &mut impl FnMut(&[Step]) -> bool) {
    for index in (1..steps.len()).rev() {
        if let (Some(first), Some(second)) = (clock(&steps[index - 1]), clock(&steps[index])) {
            let merged = [
                &steps[..index - 1],
                &[Event::Clock(first + second).with([])],
                &steps[index + 1..],
            ]
            .concat();
            if fails(&merged) {
                *steps = merged;
            }
        }
    }
}

/// The step with one call or one fault fewer, in every way.
fn simpler_forms(step: &Step) -> Vec<Step> {
    match step {
        Step::Play(turn) => simpler_turns(turn).into_iter().map(Step::Play).collect(),
        &Step::Restore {
            token_floor,
            ref meanwhile,
        } => each_without_one(meanwhile)
            .map(|meanwhile| Step::Restore {
                token_floor,
                meanwhile,
            })
            .collect(),
        Step::Backup => Vec::new(),
    }
}

fn simpler_turns(turn: &Turn) -> Vec<Turn> {
    let mut forms = Vec::new();
    let mut add = |change: &dyn Fn(&mut Turn)| {
        let mut form = turn.clone();
        change(&mut form);
        forms.extend((form != *turn).then_some(form));
    };
    add(&|form| form.faults.clear());
    add(&|form| form.bell_fails = false);
    let calls = turn
        .event
        .clone()
        .calls_mut()
        .map_or(0, |calls| calls.len());
    for index in (0..calls).filter(|_| calls > 1) {
        add(&|form| _ = form.event.calls_mut().map(|calls| calls.remove(index)));
    }
    for (index, Fault { slips, .. }) in turn.faults.iter().enumerate() {
        add(&|form| _ = form.faults.remove(index));
        add(&|form| form.faults[index].failure = None);
        for slip in 0..slips.len() {
            add(&|form| _ = form.faults[index].slips.remove(slip));
        }
    }
    let slips = turn.faults.iter().flat_map(|fault| &fault.slips);
    if let Some(ms) = slips.map(|slip| slip.ms).reduce(|a, b| a + b) {
        add(&|form| (form.event, form.faults) = (Event::Clock(ms), Vec::new()));
    }
    forms
}

fn clock(step: &Step) -> Option<i64> {
    match step {
        Step::Play(Turn {
            event: Event::Clock(ms),
            ..
        }) => Some(*ms),
        _ => None,
    }
}

fn each_without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat())
}
