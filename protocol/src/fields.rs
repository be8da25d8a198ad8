//! The fields of a JSON object or a query string, not yet validated.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::percent_decode_str;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::refusal::{Code, Refusal, quote};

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
        // The parser below would put U+FFFD in place of bad bytes, and so change a name.
        if percent_decode_str(query).decode_utf8().is_err() {
            let detail = "The query string is not percent-encoded UTF-8.";
            return Err(Refusal::new(Code::InvalidRequest, detail));
        }
        let mut fields = Self::default();
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let is_absent = value.is_empty() && MAY_BE_EMPTY.contains(&&*name);
            fields.push(&name, &(!is_absent).then_some(value).into());
        }
        Ok(fields)
    }

    pub fn push(&mut self, name: &str, value: &serde_json::Value) {
        self.0.push((name.into(), Cow::Owned(value.to_string())));
    }

    /// Gives a field this JSON text if it is absent or `null`.
    pub fn set_default(&mut self, name: &str, json: &'a str) {
        if self.raw(name).is_none() {
            self.remove(name);
            self.0.push((name.into(), Cow::Borrowed(json)));
        }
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
