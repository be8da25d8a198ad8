use std::collections::HashMap;

use crate::history::History;

/// A grant asked for after another was answered has the higher token, whatever their leases.
pub fn tokens_rise(history: &History) -> Vec<String> {
    let mut violations = Vec::new();
    let mut grants = history.grants();
    grants.sort_by_key(|acquired| acquired.op.ended.ns);

    let mut holders = HashMap::new();
    let mut highest_so_far = Vec::new();
    for acquired in &grants {
        let token = acquired.grant.token;
        let first = holders.entry(token).or_insert(acquired.holder);
        if *first != acquired.holder {
            violations.push(format!(
                "{first} and {} both got token {token}",
                acquired.holder
            ));
        }
        let answered_before = grants.partition_point(|other| other.op.ended.ns < acquired.since.ns);
        if let Some(&earlier) = highest_so_far[..answered_before].last()
            && earlier > token
        {
            let holder = acquired.holder;
            violations.push(format!(
                "{holder} got token {token} after {earlier} was given out"
            ));
        }
        highest_so_far.push(
            highest_so_far
                .last()
                .map_or(token, |&high: &u64| high.max(token)),
        );
    }
    violations
}
