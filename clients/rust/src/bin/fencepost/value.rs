//! From the text that a shell has to the JSON that is stored.

use clap::Args;
use serde_json::value::{RawValue, to_raw_value};

/// What the user has said of the values' type.
#[derive(Args)]
pub struct ValueType {
    /// Store every value as a string
    #[arg(long)]
    pub string: bool,
    /// Store every value as JSON, and refuse one that is not
    #[arg(long, conflicts_with = "string")]
    pub as_json: bool,
}

pub enum Reading {
    Sure(Box<RawValue>),
    /// It may be meant as text or as JSON, and readers would get different things. This says why.
    Doubtful(String),
}

impl ValueType {
    /// Fails, with the reason, only under `--as-json`.
    pub fn read(&self, text: &str) -> Result<Reading, String> {
        let trimmed = text.trim();
        let doubt = match json(text) {
            _ if self.string => return Ok(Reading::Sure(string(text))),
            json if self.as_json => return json.map(Reading::Sure),
            _ if is_respelled(trimmed) && serde_json::from_str::<&RawValue>(text).is_ok() => {
                format!("is {trimmed}, which would not read back so as a number")
            }
            Ok(json) => return Ok(Reading::Sure(json)),
            Err(why) if trimmed.starts_with(['{', '[', '"']) => {
                format!("starts like JSON but {why}")
            }
            Err(_) => return Ok(Reading::Sure(string(text))),
        };
        Ok(Reading::Doubtful(doubt))
    }
}

pub fn string(text: &str) -> Box<RawValue> {
    to_raw_value(text).expect("any text can be a JSON string")
}

/// `text` byte for byte, if it is JSON with no number that a reader would take for infinity or zero.
pub fn json(text: &str) -> Result<Box<RawValue>, String> {
    let json = serde_json::from_str(text).map_err(|error| format!("is not valid JSON: {error}"))?;
    // With these escapes gone, every other piece between quotes is outside the strings.
    let plain = text.replace(r"\\", "").replace("\\\"", "");
    let mut words =
        (plain.split('"').step_by(2)).flat_map(|piece| piece.split(|c: char| ",:[]{}".contains(c)));
    match words.find(|word| is_out_of_range(word.trim())) {
        Some(number) => Err(format!(
            "holds {}, which is out of range for a number",
            number.trim()
        )),
        None => Ok(json),
    }
}

/// The clients read whole numbers of any size exactly, and any other as an `f64`.
fn float(word: &str) -> Option<f64> {
    word.parse().ok().filter(|_| word.contains(['.', 'e', 'E']))
}

fn is_out_of_range(word: &str) -> bool {
    let is_zero = || {
        word.trim_start_matches(['-', '0', '.'])
            .chars()
            .next()
            .is_none_or(|c| !c.is_ascii_digit())
    };
    float(word).is_some_and(|number| number.is_infinite() || (number == 0.0 && !is_zero()))
}

/// Whether `json` is a number such as 1.10 or 12e45, which is as likely a version or a digest.
fn is_respelled(json: &str) -> bool {
    json == "-0" || float(json).is_some_and(|number| number.to_string() != json)
}

#[test]
fn only_numbers_outside_strings_can_be_out_of_range() {
    let long = "9".repeat(600);
    for text in [
        r#"["\" ,1e999,", "\\", ",1e999,"]"#,
        "[0.0, -0e5, true, 5e-324]",
        &long,
    ] {
        assert_eq!(json(text).unwrap().get(), text);
    }
    for text in [r#"{"a\\": -1e999 }"#, "1e-999"] {
        assert!(json(text).unwrap_err().contains("out of range"), "{text}");
    }
}
