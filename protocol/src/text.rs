//! Validated text. A value of one of these types has passed the API's rules.

use std::fmt;
use std::ops::Deref;

use super::digest::digest;
use super::limits;
use super::refusal::{Refusal, Unit, quote};

/// A lease name, key, holder or key name: non-empty, in NFC, with no control
/// characters and no white space at either end.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Name(String);

impl Name {
    /// For a name that the service makes itself.
    pub(crate) fn unchecked(text: String) -> Self {
        Self(text)
    }

    pub fn parse(field: &str, text: &str, max_bytes: usize) -> Result<Self, Refusal> {
        let name = normalize(field, text, max_bytes)?;
        if name.is_empty() {
            return Err(Refusal::invalid(field, "must not be empty.").at_least(1, Unit::Bytes));
        }
        if name.trim() != name {
            return Err(Refusal::invalid(
                field,
                format!("has white space at one end of {}. Trim it.", quote(&name)),
            ));
        }
        Ok(Self(name))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The start of a name. It may be empty, and may end in a space.
pub fn prefix(field: &str, text: &str) -> Result<String, Refusal> {
    if text.trim_start() != text {
        return Err(Refusal::invalid(
            field,
            "starts with white space, which no name does. Trim it.",
        ));
    }
    normalize(field, text, limits::NAME_BYTES)
}

fn normalize(field: &str, text: &str, max_bytes: usize) -> Result<String, Refusal> {
    let too_long = |bytes| {
        Refusal::invalid(
            field,
            format!("is {bytes} bytes long in UTF-8, and the limit is {max_bytes} bytes."),
        )
        .at_most(max_bytes, Unit::Bytes)
    };
    // NFC cannot shrink text to a quarter, so this spares normalizing a whole body.
    if text.len() > 4 * max_bytes {
        return Err(too_long(text.len()));
    }
    if let Some(control) = text.chars().find(|c| c.is_control()) {
        let problem = format!(
            "holds the control character U+{:04X}. Remove it.",
            u32::from(control)
        );
        return Err(Refusal::invalid(field, problem));
    }
    let normal: String = if text.is_ascii() {
        text.into()
    } else {
        nfc(text)
    };
    if normal.len() > max_bytes {
        return Err(too_long(normal.len()));
    }
    Ok(normal)
}

/// In the Worker the runtime normalizes, which keeps Unicode's tables out of the bundle.
#[cfg(target_arch = "wasm32")]
fn nfc(text: &str) -> String {
    js_sys::JsString::from(text).normalize("NFC").into()
}

#[cfg(not(target_arch = "wasm32"))]
fn nfc(text: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(text).collect()
}

/// The credential of one acquisition. Only its hash is stored.
#[derive(Clone)]
pub struct Secret {
    text: String,
    hash: String,
}

impl Secret {
    pub fn parse(text: String) -> Result<Self, Refusal> {
        let length = &limits::SECRET_LENGTH;
        if !length.contains(&text.len()) || !text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        {
            let problem = format!(
                "must be {} to {} printable ASCII characters.",
                length.start(),
                length.end()
            );
            return Err(Refusal::invalid("secret", problem)
                .at_least(*length.start(), Unit::Bytes)
                .at_most(*length.end(), Unit::Bytes));
        }
        Ok(Self {
            hash: digest([text.as_str()]),
            text,
        })
    }

    /// The secret itself, which only its holder may be shown.
    pub fn reveal(&self) -> &str {
        &self.text
    }

    pub fn hash(&self) -> &str {
        &self.hash
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
