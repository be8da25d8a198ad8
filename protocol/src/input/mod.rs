//! What a request takes. Each field is declared once, with [`fields!`]: its name, type, limits,
//! default and description. Both the parser and the JSON Schema come from that declaration.

#[cfg(feature = "schema")]
pub(crate) mod schema;
#[cfg(test)]
mod tests;
mod types;

pub use types::{
    Flag, Json, Label, List, Members, Nested, Prefix, Raw, SecretText, Signed, Switch, Text, Whole,
    Word,
};

#[cfg(feature = "schema")]
use serde_json::Value;

use crate::fields::Fields;
use crate::refusal::Refusal;

/// Declares fields as constants. The doc comment becomes the description in the schemas.
///
/// ```text
/// fields! {
///     /// How long the grant lasts unless it is renewed.
///     TTL_MS: Defaulted<Whole> = ("ttl_ms", Whole(limits::TTL_MS), limits::DEFAULT_TTL_MS);
/// }
/// ```
macro_rules! fields {
    ($($(#[doc = $about:literal])+ $vis:vis $id:ident: $field:ty = ($($part:expr),+ $(,)?);)+) => {$(
        $(#[doc = $about])+
        $vis const $id: $field = <$field>::new(concat!($($about),+), $($part),+);
    )+};
}
pub(crate) use fields;

/// The values that a field can have.
pub trait Type: Sync {
    type Value;

    /// Validates JSON text, which is not `null` unless it is an item of a list.
    fn parse(&self, field: &str, json: &str) -> Result<Self::Value, Refusal>;

    /// As [`Self::parse`], for the item of a list at an index.
    fn parse_item(&self, field: &str, _index: usize, json: &str) -> Result<Self::Value, Refusal> {
        self.parse(field, json)
    }

    /// The refusal of a required field that was left out.
    fn missing(&self, field: &str) -> Refusal {
        Refusal::invalid(field, "is required.")
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value;
}

/// A declared field, whatever its type.
pub trait Field: Sync {
    fn name(&self) -> &'static str;

    /// Whether the request has the field. `null` counts as absent.
    fn is_in(&self, fields: &Fields) -> bool {
        fields.raw(self.name()).is_some()
    }

    fn is_required(&self) -> bool {
        false
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value;
}

pub struct Optional<T> {
    pub about: &'static str,
    name: &'static str,
    of: T,
}

impl<T: Type> Optional<T> {
    pub const fn new(about: &'static str, name: &'static str, of: T) -> Self {
        Self { about, name, of }
    }

    pub fn read(&self, fields: &Fields) -> Result<Option<T::Value>, Refusal> {
        let json = fields.raw(self.name);
        json.map(|json| self.of.parse(self.name, json)).transpose()
    }
}

impl<T: Type> Field for Optional<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        schema::described(self.of.schema(), self.about)
    }
}

pub struct Required<T>(Optional<T>);

impl<T: Type> Required<T> {
    pub const fn new(about: &'static str, name: &'static str, of: T) -> Self {
        Self(Optional::new(about, name, of))
    }

    pub fn read(&self, fields: &Fields) -> Result<T::Value, Refusal> {
        let value = self.0.read(fields)?;
        value.ok_or_else(|| self.0.of.missing(self.0.name))
    }
}

impl<T: Type> Field for Required<T> {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn is_required(&self) -> bool {
        true
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        self.0.schema()
    }
}

pub struct Defaulted<T: Type>(Optional<T>, T::Value);

impl<T: Type<Value: Copy>> Defaulted<T> {
    pub const fn new(about: &'static str, name: &'static str, of: T, default: T::Value) -> Self {
        Self(Optional::new(about, name, of), default)
    }

    pub fn read(&self, fields: &Fields) -> Result<T::Value, Refusal> {
        Ok(self.0.read(fields)?.unwrap_or(self.1))
    }
}

impl<T: Type<Value: serde::Serialize + Sync>> Field for Defaulted<T> {
    fn name(&self) -> &'static str {
        self.0.name
    }

    #[cfg(feature = "schema")]
    fn schema(&self) -> Value {
        schema::with(self.0.schema(), "default", serde_json::json!(self.1))
    }
}

/// The fields of one operation, or of one object inside a request.
#[derive(Clone, Copy)]
pub struct Input {
    pub fields: &'static [&'static dyn Field],
    /// Names that are accepted besides, and not read.
    pub ignored: &'static [&'static str],
    /// For the schema alone: exactly one of these must be sent. The parser words its own refusal.
    pub one_of: &'static [&'static str],
    /// As `one_of`, where more than one may be sent.
    pub any_of: &'static [&'static str],
}

impl Input {
    pub const NONE: Self = Self::of(&[]);

    pub const fn of(fields: &'static [&'static dyn Field]) -> Self {
        Self {
            fields,
            ignored: &[],
            one_of: &[],
            any_of: &[],
        }
    }

    pub const fn ignoring(self, ignored: &'static [&'static str]) -> Self {
        Self { ignored, ..self }
    }

    pub const fn one_of(self, one_of: &'static [&'static str]) -> Self {
        Self { one_of, ..self }
    }

    pub const fn any_of(self, any_of: &'static [&'static str]) -> Self {
        Self { any_of, ..self }
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.fields.iter().map(|field| field.name()).collect()
    }

    /// Refuses a field that is repeated or unknown.
    pub fn admit(&self, fields: &Fields) -> Result<(), Refusal> {
        fields.only(&self.names(), self.ignored)
    }
}
