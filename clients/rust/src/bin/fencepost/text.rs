//! Text for a terminal. Names and values come from other users, so none of it may act on one.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Control characters (C0, DEL and C1), line separators, and the marks that reorder text.
fn acts(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with whatever would act on a terminal spelled as JSON spells it.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => safe.push_str("\\n"),
            '\r' => safe.push_str("\\r"),
            '\t' => safe.push_str("\\t"),
            c if acts(c) => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => safe.push(c),
        }
    }
    safe
}

/// The same JSON value on one line. Valid JSON has line breaks and tabs only as white space, and
/// the other characters that act only inside strings.
pub fn inert_json(json: &str) -> String {
    inert(&json.replace(['\n', '\r', '\t'], " "))
}

/// `text`, cut to `columns` with an ellipsis if it is wider.
pub fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = text.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used < columns
    });
    fits.chain(['…']).collect()
}

/// Rows as lines of aligned, inert cells.
pub fn align(rows: &[Vec<String>]) -> Vec<String> {
    let inert_row = |row: &Vec<String>| row.iter().map(|cell| inert(cell)).collect();
    let rows: Vec<Vec<String>> = rows.iter().map(inert_row).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let columns = rows.first().map_or(0, Vec::len);
    let widths: Vec<_> = (0..columns).filter_map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths);
        let padded =
            cells.map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn instant(ms: u64) -> String {
    const YEAR_10000: u64 = 253_402_300_800_000;
    let time = UNIX_EPOCH + Duration::from_millis(ms.min(YEAR_10000 - 1));
    humantime::format_rfc3339_seconds(time).to_string()
}

/// To the nearest second, unless it is under one.
pub fn span(ms: u64) -> String {
    let duration = match ms {
        0..1000 => Duration::from_millis(ms),
        _ => Duration::from_secs(ms.saturating_add(500) / 1000),
    };
    humantime::format_duration(duration).to_string()
}

/// A field of an answer, read by the API's naming of instants and durations.
pub fn field(name: &str, value: &Value) -> String {
    match (value, value.as_u64()) {
        (_, Some(ms)) if name.ends_with("_ms") => span(ms),
        (_, Some(ms)) if name.ends_with("_at") || matches!(name, "now" | "reserved_until") => {
            instant(ms)
        }
        (Value::String(text), _) => text.clone(),
        (Value::Null, _) => "-".to_owned(),
        (other, _) => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_reordering_marks_are_spelled_out() {
        let shown = inert("a\x1b[2J\u{9b}\u{202e}\n\x7fé");
        assert_eq!(shown, r"a\u001b[2J\u009b\u202e\n\u007fé");
    }

    #[test]
    fn inert_json_is_the_same_value() {
        let json = "{\r\n\t\"k\": \"\u{9b}\u{2066}\\n\"}";
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        assert_eq!(parse(&inert_json(json)), parse(json));
        assert!(!inert_json(json).chars().any(acts));
    }

    #[test]
    fn columns_line_up_by_width_on_screen() {
        let rows = [["日本", "x"], ["abc", "y"]].map(|row| row.map(String::from).to_vec());
        assert_eq!(align(&rows), ["日本  x", "abc   y"]);
    }

    #[test]
    fn clipping_never_passes_the_width() {
        assert_eq!(clip("日本語です", 6), "日本…");
        assert_eq!(clip("abcdef", 6), "abcdef");
    }
}
