//! From a body's bytes to text that is safe to parse.

use std::borrow::Cow;

use super::limits;
use super::refusal::{Code, Refusal};

pub fn too_large() -> Refusal {
    let detail = format!(
        "The body is over the limit of 900 KiB ({} bytes). Split it, or store large data elsewhere and write a pointer to it.",
        limits::BODY_BYTES
    );
    Refusal::new(Code::TooLarge, detail)
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and checks size and nesting.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Refusal> {
    if bytes.len() > limits::BODY_BYTES {
        return Err(too_large());
    }
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            Cow::Borrowed(str::from_utf8(rest).map_err(|error| {
                invalid(format!(
                    "The body is not UTF-8, from byte {} on. Send it as UTF-8.",
                    error.valid_up_to()
                ))
            })?)
        }
    };
    if text.len() > limits::BODY_BYTES {
        return Err(too_large());
    }
    check_nesting(&text)?;
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Refusal> {
    let (pairs, odd) = bytes.as_chunks();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
        Ok(text) if odd.is_empty() => Ok(Cow::Owned(text)),
        _ => Err(invalid(
            "The body starts as UTF-16 and is not. Send it as UTF-8.".into(),
        )),
    }
}

/// Values are kept as raw text, which the JSON parser skips at any depth, so depth is counted here.
fn check_nesting(text: &str) -> Result<(), Refusal> {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => _ = bytes.next(),
            (false, b'[' | b'{') if depth == limits::NESTING => {
                return Err(invalid(format!(
                    "The body's JSON nesting is more than {depth} levels deep. Flatten it."
                )));
            }
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn invalid(detail: String) -> Refusal {
    Refusal::new(Code::InvalidRequest, detail)
}
