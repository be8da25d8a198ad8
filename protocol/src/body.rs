//! From a body's bytes to text that is safe to parse.

use encoding::all::UTF_8;
use encoding::{DecoderTrap, Encoding};

use super::limits;
use super::refusal::{Code, Refusal, Unit};

pub fn too_large() -> Refusal {
    let detail = format!(
        "The body is over the limit of 900 KiB ({} bytes). Split it, or store large data elsewhere and write a pointer to it.",
        limits::BODY_BYTES
    );
    Refusal::new(Code::TooLarge, detail).at_most(limits::BODY_BYTES, Unit::Bytes)
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and checks size and nesting.
pub fn decode(bytes: &[u8]) -> Result<String, Refusal> {
    if bytes.len() > limits::BODY_BYTES {
        return Err(too_large());
    }
    let (text, encoding) = encoding::decode(bytes, DecoderTrap::Strict, UTF_8);
    let text = text.map_err(|_| malformed(bytes, encoding))?;
    if text.len() > limits::BODY_BYTES {
        return Err(too_large());
    }
    check_nesting(&text)?;
    Ok(text)
}

fn malformed(bytes: &[u8], encoding: &dyn Encoding) -> Refusal {
    if encoding.name() != UTF_8.name() {
        return invalid("The body starts as UTF-16 and is not. Send it as UTF-8.".into());
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let offset = text.utf8_chunks().next().map_or(0, |it| it.valid().len());
    invalid(format!(
        "The body is not UTF-8, from byte {offset} on. Send it as UTF-8."
    ))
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
                ))
                .at_most(depth, Unit::Levels));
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

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn malformed_text_is_refused_and_never_repaired() {
        let utf16 = "The body starts as UTF-16 and is not. Send it as UTF-8.";
        let utf8 = "The body is not UTF-8, from byte 2 on. Send it as UTF-8.";
        for (bytes, detail) in [
            (&b"{\"\xe9"[..], utf8),
            (b"\xef\xbb\xbf{\"\xe9", utf8),
            (b"\xff\xfe{\0}", utf16),
            (b"\xfe\xff\xd8\0\0}", utf16),
        ] {
            let refusal = decode(bytes).map_err(|refusal| refusal.detail);
            assert_eq!(refusal, Err(detail.into()));
        }
    }
}
