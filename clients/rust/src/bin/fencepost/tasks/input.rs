//! From arguments, lines or JSON Lines to tasks.

use std::collections::HashMap;
use std::time::Duration;

use clap::{Args, ValueEnum};
use fencepost::NewTask;
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::ids;
use crate::args::{duration, json};
use crate::exit::{Failure, REFUSED};

/// How to read the input, and what a task has unless its own line says otherwise.
#[derive(Args, Default)]
pub struct Options {
    /// What each line or ITEM is [default: tasks if the first starts with {, and otherwise text]
    #[arg(long)]
    format: Option<Format>,
    /// Each line is a JSON object that is the payload, and this field of it is the id
    #[arg(long, value_name = "FIELD", conflicts_with = "format")]
    id_field: Option<String>,
    /// The payload, in place of the text
    #[arg(long, value_name = "JSON", value_parser = json, allow_negative_numbers = true)]
    payload: Option<Box<RawValue>>,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i64>,
    /// How long to wait before it is ready
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    delay: Option<Duration>,
    /// A task that must be completed first (repeatable)
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// Another lease that the task needs (repeatable)
    #[arg(long, value_name = "LEASE")]
    with: Vec<String>,
    /// How often it may fail or expire before it is failed [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    attempts: Option<u64>,
    /// The delay after the first failed attempt, which then doubles [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    retry: Option<Duration>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Text, which is the payload
    Text,
    /// A JSON object with the fields of a task, such as id, payload and after
    Tasks,
    /// Any JSON, which is the payload
    Payloads,
}

/// A line or an argument.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    kind: &'static str,
    number: usize,
    text: &'a str,
}

/// A task under the API's field names.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    id: Option<Box<RawValue>>,
    payload: Option<Box<RawValue>>,
    priority: Option<Box<RawValue>>,
    delay_ms: Option<Box<RawValue>>,
    after: Option<Vec<Box<RawValue>>>,
    with: Option<Vec<String>>,
    max_attempts: Option<Box<RawValue>>,
    retry_ms: Option<Box<RawValue>>,
}

const LINE: &str = "Line";

impl Item<'_> {
    pub fn bad(&self, problem: &str) -> Failure {
        let detail = format!("{} {}: {problem}", self.kind, self.number);
        Failure::Coded(REFUSED, "bad_input", detail)
    }
}

pub fn arguments(texts: &[String]) -> Vec<Item<'_>> {
    let numbered = (1..).zip(texts);
    let kind = "Item";
    Vec::from_iter(numbered.map(|(number, text)| Item { kind, number, text }))
}

/// The lines that are not blank, without white space at either end.
pub fn lines(text: &str) -> Vec<Item<'_>> {
    // Files that were joined have a byte order mark at the start of each.
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let items = (1..).zip(lines).map(|(number, line)| Item {
        kind: LINE,
        number,
        text: line.trim_matches(is_padding),
    });
    items.filter(|item| !item.text.is_empty()).collect()
}

/// UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Failure> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_mended = |line: &Item| line.text.contains(char::REPLACEMENT_CHARACTER);
    if is_malformed && let Some(line) = lines(&text).into_iter().find(is_mended) {
        let problem = format!("It is not {}. Save it as UTF-8.", encoding.name());
        return Err(line.bad(&problem));
    }
    Ok(text.into_owned())
}

/// The tasks that `tasks add` would make of these arguments, with no flag.
pub fn from_arguments(queue: &str, texts: &[String]) -> Result<Vec<NewTask>, Failure> {
    let (items, options) = (arguments(texts), Options::default());
    let reader = Reader::checked(queue, &options, &items)?;
    items.iter().map(|item| reader.task(item)).collect()
}

pub struct Reader<'a> {
    queue: &'a str,
    options: &'a Options,
    format: Format,
}

impl<'a> Reader<'a> {
    /// A reader for `items`, if each is a task and no two that differ have one id.
    pub fn checked(queue: &'a str, options: &'a Options, items: &[Item]) -> Result<Self, Failure> {
        let format = match (options.format, items.first()) {
            (Some(format), _) => format,
            _ if options.id_field.is_some() => Format::Payloads,
            (_, Some(first)) if first.text.starts_with('{') => Format::Tasks,
            _ => Format::Text,
        };
        let reader = Self {
            queue,
            options,
            format,
        };
        let mut seen = HashMap::new();
        for item in items {
            let id = reader.task(item)?.id().to_owned();
            let first: &Item = seen.entry(id.clone()).or_insert(item);
            if first.text != item.text {
                let (kind, number) = (first.kind.to_lowercase(), first.number);
                let problem =
                    format!("Its id {id:?} is that of a different task, {kind} {number}.");
                return Err(item.bad(&problem));
            }
        }
        Ok(reader)
    }

    pub fn task(&self, item: &Item) -> Result<NewTask, Failure> {
        let fields = match self.format {
            Format::Text => self.text(item),
            Format::Tasks => fields(item.text),
            Format::Payloads => self.payload(item.text),
        };
        let task = fields.and_then(|fields| self.build(fields));
        task.map_err(|problem| item.bad(&problem))
    }

    fn text(&self, item: &Item) -> Result<Fields, String> {
        if self.options.format.is_none() && item.text.starts_with(['{', '[', '"']) {
            let advice = "It starts like JSON, but the input does not start with a task's object. \
                          Put one object on each line, as `jq -c` does, or add --format text \
                          or --format payloads.";
            return Err(advice.to_owned());
        }
        let control = item.text.chars().find(|&c| c.is_control() && c != '\t');
        if let Some(control) = control.filter(|_| item.kind == LINE) {
            return Err(format!(
                "It holds the control character U+{:04X}. Save the input as lines of UTF-8 text.",
                u32::from(control)
            ));
        }
        let text = to_raw_value(item.text).ok();
        Ok(Fields {
            payload: text.clone().filter(|_| self.options.payload.is_none()),
            id: text,
            ..Fields::default()
        })
    }

    fn payload(&self, text: &str) -> Result<Fields, String> {
        let id_of = |field: &String| {
            let mut object: HashMap<String, Box<RawValue>> = parse(text)?;
            let id = object.remove(field);
            id.ok_or_else(|| format!("It has no field {field:?}."))
        };
        Ok(Fields {
            id: self.options.id_field.as_ref().map(id_of).transpose()?,
            payload: Some(parse(text)?),
            ..Fields::default()
        })
    }

    fn build(&self, fields: Fields) -> Result<NewTask, String> {
        let (queue, options) = (self.queue, self.options);
        let mut payload = fields.payload.as_ref().or(options.payload.as_ref());
        let id = match (&fields.id, &fields.payload) {
            (Some(given), _) => {
                let text = id_text(given)?;
                let id = ids::of_text(queue, &text);
                // What could not be an id, such as a path, still reaches the worker.
                payload = payload.or(Some(given).filter(|_| id != text));
                id
            }
            (None, Some(payload)) => ids::of_json(queue, payload.get()),
            (None, None) => return Err("It has neither an `id` nor a `payload`.".to_owned()),
        };
        let after = match fields.after {
            Some(ids) => ids.iter().map(|id| id_text(id)).collect::<Result<_, _>>()?,
            None => options.after.clone(),
        };
        let mut task = NewTask::new(id)
            .after(after.iter().map(|text| ids::of_text(queue, text)))
            .with(fields.with.as_ref().unwrap_or(&options.with));
        if let Some(payload) = payload {
            task = task.payload(payload);
        }
        if let Some(priority) = whole("priority", fields.priority)?.or(options.priority) {
            task = task.priority(priority);
        }
        let delay = whole("delay_ms", fields.delay_ms)?;
        if let Some(delay) = delay.map(Duration::from_millis).or(options.delay) {
            task = task.delay(delay);
        }
        if let Some(attempts) = whole("max_attempts", fields.max_attempts)?.or(options.attempts) {
            task = task.max_attempts(attempts);
        }
        let retry = whole("retry_ms", fields.retry_ms)?;
        if let Some(retry) = retry.map(Duration::from_millis).or(options.retry) {
            task = task.retry(retry);
        }
        Ok(task)
    }
}

fn fields(text: &str) -> Result<Fields, String> {
    // Serde would take an array for the fields in their order.
    if !text.starts_with('{') {
        return Err("It is not a JSON object. Put each task on one line.".to_owned());
    }
    parse(text).map_err(|problem| match problem.starts_with("unknown field") {
        true => format!(
            "{problem} If each whole line is a payload, add --format payloads or --id-field FIELD."
        ),
        false => problem,
    })
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| {
        let problem = error
            .to_string()
            .replace(" at line 1 column ", " at column ");
        match error.is_eof() {
            true => format!("{problem}. Put each task on one line."),
            false => format!("{problem}."),
        }
    })
}

/// As the service does, this takes 2.0 and "2" for 2, which is how tables are often exported.
fn whole<T: TryFrom<i64>>(field: &str, json: Option<Box<RawValue>>) -> Result<Option<T>, String> {
    let read = |json: Box<RawValue>| {
        let number = super::bare(json.get()).trim().parse::<f64>().ok();
        let whole = number.filter(|it| it.fract() == 0.0);
        whole
            .and_then(|it| T::try_from(it as i64).ok())
            .ok_or_else(|| {
                let shown = crate::text::clip(json.get(), 60);
                format!("`{field}` cannot be {shown}. Give a whole number within its limits.")
            })
    };
    json.map(read).transpose()
}

fn id_text(json: &RawValue) -> Result<String, String> {
    ids::text_of(json.get()).ok_or_else(|| {
        let shown = crate::text::clip(json.get(), 60);
        format!("{shown} cannot be an id. Give a whole number, or text that is not empty.")
    })
}
