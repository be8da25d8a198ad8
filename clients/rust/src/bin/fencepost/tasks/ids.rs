//! Ids for tasks that come without a usable one. The same input always gives the same id, which is
//! what makes adding it again harmless, so these rules must never change.

use ring::digest::{SHA256, digest};
use unicode_normalization::is_nfc;

/// The service's limit on the queue's name and the id together.
const MAX_NAME_BYTES: usize = 512;

/// How much of a text's end is kept in its id, for people to know it by.
const KEPT_BYTES: usize = 40;

/// `text` itself if it can be an id, as `7` can. Otherwise its end and its digest, as for a path.
pub fn of_text(queue: &str, text: &str) -> String {
    let is_barred = |c: char| c == '/' || c.is_control();
    if !text.contains(is_barred)
        && text.trim() == text
        && is_nfc(text)
        && queue.len() + text.len() <= MAX_NAME_BYTES
    {
        return text.to_owned();
    }
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(KEPT_BYTES))..];
    let plain = end.replace(
        |c: char| !c.is_ascii_alphanumeric() && !".-".contains(c),
        "_",
    );
    format!(
        "{}~{}",
        plain.trim_start_matches(['_', '.', '-']),
        hash(text)
    )
}

/// A string's id is that of its text, a whole number's its digits, and any other value's a digest.
pub fn of_json(queue: &str, json: &str) -> String {
    match text_of(json) {
        Some(text) => of_text(queue, &text),
        None => hash(json),
    }
}

/// The text of a string that is not empty, or of a whole number.
pub fn text_of(json: &str) -> Option<String> {
    if json.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(json.to_owned());
    }
    let text = serde_json::from_str::<String>(json).ok();
    text.filter(|text| !text.is_empty())
}

/// The queue and the id that a lease's name would be made of.
pub fn split(lease: &str) -> (&str, &str) {
    lease.split_at(lease.rfind('/').map_or(0, |slash| slash + 1))
}

/// 80 bits, so that no two of a billion inputs are likely to share an id.
fn hash(text: &str) -> String {
    let hash = digest(&SHA256, text.as_bytes());
    let bytes = hash.as_ref()[..10].iter();
    bytes.map(|byte| format!("{byte:02x}")).collect()
}
