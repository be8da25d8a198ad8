//! The fields of a JSON object or a query string, read as people send them.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use percent_encoding::percent_decode_str;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::limits;
use super::refusal::{Code, Refusal, quote};
use super::text::Name;

/// Query parameters that a form or a script leaves empty to mean "absent".
const MAY_BE_EMPTY: [&str; 6] = ["after", "holder", "limit", "prefix", "status", "wait_ms"];

/// Names with their values as unparsed JSON text, in order, repeats included.
#[derive(Clone, Default)]
pub struct Fields<'a>(Vec<(String, Cow<'a, str>)>);

impl<'a> Fields<'a> {
    /// Reads a JSON object. `what` names it in a refusal, as in "The body".
    pub fn from_json(what: &str, json: &'a str) -> Result<Self, Refusal> {
        serde_json::from_str(json).map_err(|error| {
            let problem = match json.trim_start().bytes().next() {
                None => "is empty. Send a JSON object.".into(),
                Some(b'{') => format!("is not valid JSON: {error}."),
                Some(_) => "must be a JSON object, from `{` to `}`.".into(),
            };
            Refusal::new(Code::InvalidRequest, format!("{what} {problem}"))
        })
    }

    pub fn from_query(query: &str) -> Result<Self, Refusal> {
        let decode = |part: &str| match percent_decode_str(&part.replace('+', " ")).decode_utf8() {
            Ok(text) => Ok(text.into_owned()),
            Err(_) => Err(Refusal::new(
                Code::InvalidRequest,
                "The query string is not percent-encoded UTF-8.",
            )),
        };
        let mut fields = Self::default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let name = decode(name)?;
            if value.is_empty() && MAY_BE_EMPTY.contains(&name.as_str()) {
                fields.push(&name, &serde_json::Value::Null);
            } else {
                fields.push(&name, &decode(value)?.into());
            }
        }
        Ok(fields)
    }

    pub fn push(&mut self, name: &str, value: &serde_json::Value) {
        self.0.push((name.into(), Cow::Owned(value.to_string())));
    }

    /// Takes out the first field of this name. A repeat of it stays.
    pub fn remove(&mut self, name: &str) {
        if let Some(index) = self.0.iter().position(|(other, _)| other == name) {
            self.0.remove(index);
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, json)| (name.as_str(), json.as_ref()))
    }

    /// Refuses a repeated field, and one that is neither `taken` nor `ignored`.
    pub fn only(&self, taken: &[&str], ignored: &[&str]) -> Result<(), Refusal> {
        for (index, (name, _)) in self.iter().enumerate() {
            if !taken.contains(&name) && !ignored.contains(&name) {
                return Err(unknown(name, taken));
            }
            if self.iter().take(index).any(|(earlier, _)| earlier == name) {
                return Err(Refusal::invalid(name, "is repeated. Send it once."));
            }
        }
        Ok(())
    }

    /// The field's JSON text. `null` counts as absent.
    pub fn raw(&self, name: &str) -> Option<&str> {
        self.iter()
            .find(|(other, _)| *other == name)
            .map(|(_, json)| json)
            .filter(|json| *json != "null")
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, Refusal> {
        self.raw(name).map(|json| string(name, json)).transpose()
    }

    pub fn name(&self, name: &str, max_bytes: usize) -> Result<Option<Name>, Refusal> {
        self.text(name)?
            .map(|text| Name::parse(name, &text, max_bytes))
            .transpose()
    }

    pub fn flag(&self, name: &str) -> Result<bool, Refusal> {
        match self.raw(name) {
            None | Some("false") => Ok(false),
            Some("true") => Ok(true),
            Some(_) => Err(Refusal::invalid(
                name,
                "must be true or false, without quotes.",
            )),
        }
    }

    /// A whole number, also when written as `"42"` or `42.0`.
    pub fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, Refusal> {
        let Some(json) = self.raw(name) else {
            return Ok(None);
        };
        let text = string(name, json).map_or(Cow::Borrowed(json), Cow::Owned);
        let (low, high) = range.into_inner();
        match text.trim().parse::<f64>() {
            // Every limit is at most 2^53 - 1, so these conversions are exact.
            Ok(number) if number.fract() == 0.0 && (low as f64..=high as f64).contains(&number) => {
                Ok(Some(number as u64))
            }
            _ if name.ends_with("_ms") => Err(Refusal::invalid(
                name,
                format!(
                    "must be a whole number from {low} to {high}. It is in milliseconds, not seconds: 30 seconds is 30000."
                ),
            )),
            _ => Err(Refusal::invalid(
                name,
                format!("must be a whole number from {low} to {high}."),
            )),
        }
    }

    /// The JSON text of each item of an array of at most `max` items.
    pub fn list(&self, name: &str, max: usize) -> Result<Option<Vec<&str>>, Refusal> {
        let Some(json) = self.raw(name) else {
            return Ok(None);
        };
        let items: Vec<&RawValue> = serde_json::from_str(json)
            .map_err(|_| Refusal::invalid(name, "must be an array, such as [\"a\", \"b\"]."))?;
        if items.len() > max {
            return Err(Refusal::invalid(
                name,
                format!("has {} items, and the limit is {max}.", items.len()),
            ));
        }
        Ok(Some(items.into_iter().map(RawValue::get).collect()))
    }

    /// An array of lease names or keys.
    pub fn names(&self, name: &str, max: usize) -> Result<Option<Vec<Name>>, Refusal> {
        let parse = |json| Name::parse(name, &string(name, json)?, limits::NAME_BYTES);
        self.list(name, max)?
            .map(|items| items.into_iter().map(parse).collect())
            .transpose()
    }
}

/// The value of a field that must be there.
pub fn required<T>(name: &str, value: Option<T>) -> Result<T, Refusal> {
    value.ok_or_else(|| Refusal::invalid(name, "is required."))
}

/// The text of a JSON string.
pub fn string(field: &str, json: &str) -> Result<String, Refusal> {
    if !json.starts_with('"') {
        return Err(Refusal::invalid(
            field,
            "takes text only: put it in double quotes, as a JSON string.",
        ));
    }
    serde_json::from_str(json).map_err(|_| {
        Refusal::invalid(
            field,
            "holds half of a surrogate pair, which is not Unicode.",
        )
    })
}

fn unknown(name: &str, taken: &[&str]) -> Refusal {
    let short: String = name.chars().take(64).collect();
    let lower = short.to_ascii_lowercase();
    let hint = taken
        .iter()
        .map(|field| (strsim::jaro_winkler(&lower, field), field))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, field)| format!(" Did you mean `{field}`?"))
        .unwrap_or_default();
    let list = if taken.is_empty() {
        "none".into()
    } else {
        taken.join(", ")
    };
    let detail = format!(
        "Unknown field {}.{hint} The fields here are: {list}.",
        quote(&short)
    );
    Refusal::new(Code::InvalidRequest, detail).with(|facts| facts.field = Some(short))
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Fields<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::new();
                while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
                    members.push((name, Cow::Borrowed(value.get())));
                }
                Ok(Fields(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}
