//! The types that fields are declared with. Each reads a value as people send it.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use serde_json::value::RawValue;
#[cfg(feature = "schema")]
use serde_json::{Value, json};

use super::{Input, Type};
use crate::fields::Fields;
use crate::limits;
use crate::refusal::{Refusal, Unit};
use crate::text::{self, Name, Secret};

/// Any text of up to this many bytes.
pub struct Text(pub usize);

impl Text {
    /// No limit but that of the request as a whole.
    pub const ANY: Self = Self(usize::MAX);
}

impl Type for Text {
    type Value = String;

    fn parse(&self, field: &str, json: &str) -> Result<String, Refusal> {
        let invalid = |problem: &str| Refusal::invalid(field, problem);
        if !json.starts_with('"') {
            return Err(invalid(
                "takes text only: put it in double quotes, as a JSON string.",
            ));
        }
        let text: String = serde_json::from_str(json)
            .map_err(|_| invalid("holds half of a surrogate pair, which is not Unicode."))?;
        if text.len() > self.0 {
            return Err(invalid(&format!("is over the limit of {} bytes.", self.0))
                .at_most(self.0, Unit::Bytes));
        }
        Ok(text)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        match self.0 {
            usize::MAX => json!({"type": "string"}),
            max => json!({"type": "string", "maxLength": max}),
        }
    }
}

/// A [`Name`] of up to this many bytes.
pub struct Label(pub usize);

impl Label {
    /// A lease's name, or a key of its state.
    pub const NAME: Self = Self(limits::NAME_BYTES);
    /// A holder or a principal.
    pub const HOLDER: Self = Self(limits::HOLDER_BYTES);
}

impl Type for Label {
    type Value = Name;

    fn parse(&self, field: &str, json: &str) -> Result<Name, Refusal> {
        Name::parse(field, &Text::ANY.parse(field, json)?, self.0)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        // No control character, and no space at either end.
        let pattern = r"^[^\x00-\x20\x7f-\xa0]([^\x00-\x1f\x7f-\x9f]*[^\x00-\x20\x7f-\xa0])?$";
        json!({"type": "string", "minLength": 1, "maxLength": self.0, "pattern": pattern})
    }
}

/// The start of a name.
pub struct Prefix;

impl Type for Prefix {
    type Value = String;

    fn parse(&self, field: &str, json: &str) -> Result<String, Refusal> {
        text::prefix(field, &Text::ANY.parse(field, json)?)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        Text(limits::NAME_BYTES).schema()
    }
}

pub struct SecretText;

impl Type for SecretText {
    type Value = Secret;

    fn parse(&self, field: &str, json: &str) -> Result<Secret, Refusal> {
        Secret::parse(Text::ANY.parse(field, json)?)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        let (min, max) = limits::SECRET_LENGTH.into_inner();
        json!({"type": "string", "minLength": min, "maxLength": max, "pattern": "^[ -~]*$"})
    }
}

/// One of these values, each of which is written as a word.
pub struct Word<T: 'static>(pub &'static [T]);

impl<T: AsRef<str> + Copy + Sync> Word<T> {
    fn words(&self) -> Vec<&str> {
        self.0.iter().map(AsRef::as_ref).collect()
    }
}

impl<T: AsRef<str> + Copy + Sync> Type for Word<T> {
    type Value = T;

    fn parse(&self, field: &str, json: &str) -> Result<T, Refusal> {
        let text = Text::ANY.parse(field, json)?;
        let found = self.0.iter().find(|value| value.as_ref() == text);
        found.copied().ok_or_else(|| {
            let problem = match self.words().as_slice() {
                [a, b] => format!("must be {a:?} or {b:?}."),
                [a, b, c] => format!("must be {a:?}, {b:?} or {c:?}."),
                words => format!("must be one of: {}.", words.join(", ")),
            };
            Refusal::invalid(field, problem)
        })
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        json!({"type": "string", "enum": self.words()})
    }
}

pub struct Flag;

impl Type for Flag {
    type Value = bool;

    fn parse(&self, field: &str, json: &str) -> Result<bool, Refusal> {
        json.parse()
            .map_err(|_| Refusal::invalid(field, "must be true or false, without quotes."))
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        json!({"type": "boolean"})
    }
}

/// A [`Flag`] in a query string, where every value is text.
pub struct Switch;

impl Type for Switch {
    type Value = bool;

    fn parse(&self, field: &str, json: &str) -> Result<bool, Refusal> {
        let flag = json.trim_matches('"').parse();
        flag.map_err(|_| Refusal::invalid(field, "must be true or false."))
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        Flag.schema()
    }
}

/// A whole number in this range, also when written as `"42"` or `42.0`.
pub struct Whole(pub RangeInclusive<u64>);

impl Type for Whole {
    type Value = u64;

    fn parse(&self, field: &str, json: &str) -> Result<u64, Refusal> {
        // Every limit is at most 2^53 - 1, so these conversions are exact.
        let range = *self.0.start() as i64..=*self.0.end() as i64;
        Signed(range).parse(field, json).map(i64::unsigned_abs)
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        // Without the format, code generators pick 32 bits, which do not hold a token.
        json!({"type": "integer", "format": "int64", "minimum": self.0.start(), "maximum": self.0.end()})
    }
}

/// As [`Whole`], where the number may be negative.
pub struct Signed(pub RangeInclusive<i64>);

impl Type for Signed {
    type Value = i64;

    fn parse(&self, field: &str, json: &str) -> Result<i64, Refusal> {
        let text = (Text::ANY.parse(field, json)).map_or(Cow::Borrowed(json), Cow::Owned);
        let (low, high) = (*self.0.start(), *self.0.end());
        let hint = match text.trim().parse::<f64>() {
            Ok(number) if number.fract() == 0.0 && (low as f64..=high as f64).contains(&number) => {
                return Ok(number as i64);
            }
            _ if field.ends_with("_ms") => {
                " It is in milliseconds, not seconds: 30 seconds is 30000."
            }
            _ => "",
        };
        let problem = format!("must be a whole number from {low} to {high}.{hint}");
        Err(Refusal::invalid(field, problem)
            .with(|facts| (facts.min, facts.max) = (Some(low), u64::try_from(high).ok())))
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        json!({"type": "integer", "format": "int64", "minimum": self.0.start(), "maximum": self.0.end()})
    }
}

/// Any JSON of up to this many bytes, kept as its text.
pub struct Json(pub usize);

impl Type for Json {
    type Value = String;

    fn parse(&self, field: &str, json: &str) -> Result<String, Refusal> {
        let (bytes, max) = (json.len(), self.0);
        if bytes > max {
            let problem = format!(
                "is {bytes} bytes of JSON, and the limit is {max}. Write larger data as state."
            );
            return Err(Refusal::invalid(field, problem).at_most(max, Unit::Bytes));
        }
        Ok(json.into())
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        json!({"description": format!("Any JSON of up to {} bytes.", self.0)})
    }
}

/// Any JSON, kept as its text for a parser that knows more of it.
pub struct Raw;

impl Type for Raw {
    type Value = String;

    fn parse(&self, _: &str, json: &str) -> Result<String, Refusal> {
        Ok(json.into())
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        json!({})
    }
}

/// An object of keys and any JSON, as text, in order and with repeats. The request's parser
/// validates the keys, and holds their number to this limit together with its other keys.
pub struct Members(pub usize);

impl Type for Members {
    type Value = Vec<(String, String)>;

    fn parse(&self, field: &str, json: &str) -> Result<Self::Value, Refusal> {
        let members = object(field, &format!("`{field}`"), json)?;
        Ok(members
            .iter()
            .map(|(key, json)| (key.into(), json.into()))
            .collect())
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        json!({
            "type": "object",
            "propertyNames": Label::NAME.schema(),
            "additionalProperties": true,
            "maxProperties": self.0,
        })
    }
}

/// An object with declared fields of its own, and the function that reads them.
pub struct Nested<T>(pub Input, pub fn(&Fields) -> Result<T, Refusal>);

impl<T> Nested<T> {
    /// `place` says where the object is, since a request may have many with the same fields.
    fn read(&self, fields: &Fields, place: impl FnOnce() -> String) -> Result<T, Refusal> {
        let read = self.0.admit(fields).and_then(|()| self.1(fields));
        read.map_err(|mut refusal| {
            refusal.detail += &format!(" This is in `{}`.", place());
            refusal
        })
    }
}

impl<T> Type for Nested<T> {
    type Value = T;

    fn parse(&self, field: &str, json: &str) -> Result<T, Refusal> {
        self.read(&object(field, &format!("`{field}`"), json)?, || {
            field.into()
        })
    }

    fn parse_item(&self, field: &str, index: usize, json: &str) -> Result<T, Refusal> {
        let fields = object(field, &format!("Each of `{field}`"), json)?;
        self.read(&fields, || format!("{field}[{index}]"))
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        self.0.schema()
    }
}

fn object<'a>(field: &str, what: &str, json: &'a str) -> Result<Fields<'a>, Refusal> {
    Fields::from_json(what, json)
        .map_err(|refusal| refusal.with(|facts| facts.field = Some(field.into())))
}

/// An array with a limit on its length.
pub struct List<T> {
    item: T,
    max: usize,
    if_empty: Option<&'static str>,
}

impl<T> List<T> {
    pub const fn of(item: T, max: usize) -> Self {
        Self {
            item,
            max,
            if_empty: None,
        }
    }

    /// `problem` continues a sentence that starts with the field's name.
    pub const fn not_empty(item: T, max: usize, problem: &'static str) -> Self {
        Self {
            item,
            max,
            if_empty: Some(problem),
        }
    }
}

impl<T: Type> Type for List<T> {
    type Value = Vec<T::Value>;

    fn parse(&self, field: &str, json: &str) -> Result<Self::Value, Refusal> {
        let invalid = |problem: &str| Refusal::invalid(field, problem);
        let items: Vec<&RawValue> = serde_json::from_str(json)
            .map_err(|_| invalid("must be an array, such as [\"a\", \"b\"]."))?;
        let (count, max) = (items.len(), self.max);
        if count > max {
            return Err(
                invalid(&format!("has {count} items, and the limit is {max}."))
                    .at_most(max, Unit::Items),
            );
        }
        if let (0, Some(problem)) = (count, self.if_empty) {
            return Err(invalid(problem).at_least(1, Unit::Items));
        }
        (items.iter().enumerate())
            .map(|(index, item)| self.item.parse_item(field, index, item.get()))
            .collect()
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        let list = json!({"type": "array", "items": self.item.schema(), "maxItems": self.max});
        match self.if_empty {
            Some(_) => super::schema::with(list, "minItems", 1),
            None => list,
        }
    }
}
