//! What is promised of writes and values.

use super::{Guarantees, Observed, Verdict, require};
use crate::call::{Ask, Name, Write};
use crate::tables::StateRow;

pub fn no_stale_write(known: &Guarantees, step: &Observed) -> Verdict {
    for ((name, key), old, &StateRow { token, seq, .. }) in step.written() {
        let what = || format!("({token}, {seq}) was written to {key} of {name}");
        require(
            old.is_none_or(|old| (old.token, old.seq) < (token, seq)),
            || format!("{}, not above what it carried", what()),
        )?;
        let is_exclusive = step
            .before
            .exclusive(name)
            .is_some_and(|row| row.token == token);
        require(is_exclusive && step.was_live(name, token), || {
            format!("{}, by a grant that was not live and exclusive", what())
        })?;
        let by_holder = |w: &Write| {
            (w.lease, w.token.value, w.seq) == (name, token, seq)
                && known.is_secret_of(token, w.secret)
        };
        require(step.asks().flat_map(Ask::writes).any(by_holder), || {
            format!("{}, without the grant's secret", what())
        })?;
    }
    Ok(())
}

/// A commit has a transaction to itself.
pub fn all_or_none(known: &Guarantees, step: &Observed) -> Verdict {
    let Some(Ask::Commit { writes, holds }) = step.asks().next() else {
        return Ok(());
    };
    let (written, asked) = (
        step.written().count(),
        writes.iter().map(|write| write.changes.len()).sum(),
    );
    let is_applied = step.effects().next().is_some();
    require(written == if is_applied { asked } else { 0 }, || {
        format!("it changed {written} of its {asked} keys, and was answered otherwise")
    })?;
    for hold in holds.iter().filter(|_| is_applied) {
        let (name, token) = (hold.leases[0], hold.token.value);
        require(
            step.was_live(name, token) && known.is_secret_of(token, hold.secret),
            || format!("it applied, though its hold on {name} was lost"),
        )?;
    }
    Ok(())
}

pub fn values_stay(_: &Guarantees, step: &Observed) -> Verdict {
    step.before.state.iter().try_for_each(|(key, row)| {
        let stays = row.value.is_none() || step.after.state.contains_key(key);
        require(stays || is_emptied(step, key.0), || {
            format!("the value of {key:?} is gone")
        })
    })
}

fn is_emptied(step: &Observed, name: Name) -> bool {
    step.purged()
        .chain(step.erased())
        .any(|other| other == name)
}

/// A write without `keep` leaves the kept values as they are.
pub fn earlier_values_are_kept(_: &Guarantees, step: &Observed) -> Verdict {
    let version = |row: &StateRow| (row.token, row.seq, row.value);
    let keys = [step.before, step.after].map(|tables| tables.versions.keys().copied());
    for key in keys
        .into_iter()
        .flatten()
        .chain(step.written().map(|it| it.0))
    {
        let mut writes = step.effects().flat_map(|(ask, _)| ask.writes());
        let write = writes
            .find(|it| it.lease == key.0 && it.changes.iter().any(|change| change.0 == key.1));
        let keep = write.and_then(|it| it.keep);
        let replaced =
            (step.before.state.get(&key)).filter(|row| keep.is_some() && row.value.is_some());
        let earlier = replaced
            .into_iter()
            .chain(step.before.versions.get(&key).into_iter().flatten());
        let count = if is_emptied(step, key.0) {
            0
        } else {
            keep.unwrap_or(usize::MAX)
        };
        let kept = step.after.versions.get(&key).into_iter().flatten();
        require(
            kept.map(version).eq(earlier.take(count).map(version)),
            || format!("{key:?} has {:?}", step.after.versions.get(&key)),
        )?;
    }
    Ok(())
}

pub fn erase_spares(_: &Guarantees, step: &Observed) -> Verdict {
    let Some(&Ask::Erase {
        prefix,
        older_than_ms,
    }) = step.asks().next()
    else {
        return Ok(());
    };
    step.erased().try_for_each(|name| {
        let is_recent =
            |row: &StateRow| older_than_ms.is_some_and(|ms| step.latest() < row.written_at + ms);
        let is_in_use = step.before.tasks.contains_key(name)
            || step.before.is_held(name, step.latest())
            || (step.before.state.iter()).any(|(key, row)| key.0 == name && is_recent(row));
        require(name.starts_with(prefix) && !is_in_use, || {
            format!("{name} was erased")
        })
    })
}

/// Neither a step back of the clock nor `if_token` may bring one back.
pub fn erase_fences(known: &Guarantees, step: &Observed) -> Verdict {
    for name in step.erased() {
        let is_ended = step
            .after
            .exclusive(name)
            .is_none_or(|row| row.ended.is_some());
        require(is_ended, || format!("the grant of {name} has not ended"))?;
    }
    for (acquire, _) in step.issued() {
        let erased = known.ledger.erased.get(acquire.leases[0]);
        let is_resumed =
            (acquire.if_token.zip(erased)).is_some_and(|(token, latest)| token.value <= *latest);
        require(!is_resumed, || format!("{} was resumed", acquire.leases[0]))?;
    }
    Ok(())
}

pub fn stored_names_stay(_: &Guarantees, step: &Observed) -> Verdict {
    let mut values = step
        .after
        .state
        .iter()
        .filter(|(_, row)| row.value.is_some());
    values.try_for_each(|(&(name, _), _)| {
        require(step.after.exclusive(name).is_some(), || {
            format!("{name} is forgotten")
        })
    })
}
