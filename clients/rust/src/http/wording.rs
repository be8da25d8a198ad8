//! The service's explanations, in the names and units of the caller's own arguments.

use crate::Problem;

const ARGUMENTS: [(&str, &str); 7] = [
    ("`ttl_ms`", "`ttl`"),
    ("`wait_ms`", "`wait`"),
    ("`delay_ms`", "`delay`"),
    ("`retry_ms`", "`retry`"),
    ("`reserve_ms`", "`lasting`"),
    ("`reserve_for`", "`Reservation`"),
    ("`takeover: true`", "`takeover(true)`"),
];

pub(crate) fn reword(problem: &mut Problem) {
    let field = problem.fields.get("field").and_then(|it| it.as_str());
    if let Some(field) = field.filter(|field| field.ends_with("_ms"))
        && let Some((low, high)) = limits_in_seconds(&problem.detail)
    {
        problem.detail = format!("`{field}` must be from {low}s to {high}s.");
    }
    problem.detail = renamed(&problem.detail, &ARGUMENTS);
}

/// `detail` with each name replaced, except inside double quotes, where the text is the user's own.
pub fn renamed(detail: &str, names: &[(&str, &str)]) -> String {
    let (mut result, mut quoted) = (String::new(), false);
    for part in detail.split_inclusive('"') {
        let names = names.iter().filter(|_| !quoted);
        result += &names.fold(part.to_owned(), |text, (from, to)| text.replace(from, to));
        let backslashes = part.chars().rev().skip(1).take_while(|&c| c == '\\');
        quoted ^= backslashes.count() % 2 == 0;
    }
    result
}

fn limits_in_seconds(detail: &str) -> Option<(f64, f64)> {
    let (low, rest) = detail.split_once("from ")?.1.split_once(" to ")?;
    let high = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    let seconds = |ms: &str| ms.parse().ok().map(|ms: f64| ms / 1000.0);
    seconds(low).zip(seconds(high))
}
