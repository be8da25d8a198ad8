//! Cuts a failing history down until no step, call or fault can be taken out.

use crate::history::Step;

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
        if let [Step::Clock(first), Step::Clock(second)] = steps[index - 1..=index] {
            let merged = [
                &steps[..index - 1],
                &[Step::Clock(first + second)],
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
    use crate::history::Batch;
    match step {
        Step::Send(batch) => {
            let mut forms = Vec::new();
            if batch.calls.len() > 1 {
                forms.extend(each_without_one(&batch.calls).map(|calls| Batch {
                    calls,
                    ..batch.clone()
                }));
            }
            forms.extend(each_without_one(&batch.slips).map(|slips| Batch {
                slips,
                ..batch.clone()
            }));
            forms.extend(batch.failure.map(|_| Batch {
                failure: None,
                ..batch.clone()
            }));
            let mut forms: Vec<Step> = forms.into_iter().map(Step::Send).collect();
            if !batch.slips.is_empty() {
                forms.push(Step::Clock(batch.slips.iter().map(|slip| slip.ms).sum()));
            }
            forms
        }
        &Step::Restore {
            token_floor,
            ref meanwhile,
        } => each_without_one(meanwhile)
            .map(|meanwhile| Step::Restore {
                token_floor,
                meanwhile,
            })
            .collect(),
        Step::Clock(_) | Step::Backup => Vec::new(),
    }
}

fn each_without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat())
}
