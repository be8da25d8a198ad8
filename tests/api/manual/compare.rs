//! Compares an answer that a page shows with the real one.
//!
//! `…` stands for the other fields of an object or the rest of a string. Times are compared by type.
//! An example token or cursor stands for the real one that first came in its place.

use std::collections::BTreeMap;

use fencepost_support::*;

const ELLIPSIS: &str = "…";

/// The real value behind each example.
#[derive(Clone, Default)]
pub struct Examples(BTreeMap<String, String>);

impl Examples {
    pub fn make_real(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, (example, real)| {
                text.replace(example, real)
            })
    }

    pub fn compare(&mut self, shown: &str, output: &str) -> Result<(), String> {
        let mut learned = self.clone();
        let shown = shown.trim();
        let same = if shown.starts_with('{') {
            let real =
                serde_json::from_str(output).map_err(|error| format!("{error}: {output}"))?;
            learned.matches("", &parse_abridged(shown)?, &real)
        } else {
            shown == output.trim()
        };
        if !same {
            return Err(format!("shown: {}\n real: {output}", self.make_real(shown)));
        }
        *self = learned;
        Ok(())
    }

    fn matches(&mut self, field: &str, shown: &Value, real: &Value) -> bool {
        match (shown, real) {
            (Value::Object(shown), Value::Object(real)) => {
                let mut fields = shown.iter().filter(|(name, _)| *name != ELLIPSIS);
                (shown.contains_key(ELLIPSIS) || shown.len() == real.len())
                    && fields.all(|(name, value)| {
                        real.get(name)
                            .is_some_and(|real| self.matches(name, value, real))
                    })
            }
            (Value::Array(shown), Value::Array(real)) => {
                shown.len() == real.len()
                    && shown
                        .iter()
                        .zip(real)
                        .all(|(a, b)| self.matches(field, a, b))
            }
            (Value::Number(_), Value::Number(_)) if is_time(field) => true,
            (Value::Number(shown), Value::Number(real)) if field.contains("token") => {
                self.stands_for(&shown.to_string(), &real.to_string())
            }
            (Value::String(shown), Value::String(real)) => match shown.strip_suffix(ELLIPSIS) {
                Some(start) => real.starts_with(&self.make_real(start)),
                None if is_opaque(field, shown) => self.stands_for(shown, real),
                None => self.make_real(shown) == *real,
            },
            _ => shown == real,
        }
    }

    fn stands_for(&mut self, example: &str, real: &str) -> bool {
        self.0
            .entry(example.to_owned())
            .or_insert_with(|| real.to_owned())
            == real
    }
}

fn is_time(field: &str) -> bool {
    ["at", "now", "since", "remaining_ms", "reserved_until"].contains(&field)
        || field.ends_with("_at")
}

fn is_opaque(field: &str, shown: &str) -> bool {
    ["secret", "cursor", "next"].contains(&field) || shown.starts_with("EXAMPLE_")
}

/// Reads JSON in which an object may end in `…`, which becomes a field of that name.
fn parse_abridged(shown: &str) -> Result<Value, String> {
    let json = shown.replace("…}", "\"…\": null}");
    serde_json::from_str(&json).map_err(|error| format!("the answer shown is not JSON: {error}"))
}
