//! From items of text or JSON to tasks.

use std::collections::HashMap;
use std::time::Duration;

use clap::{Args, ValueEnum};
use fencepost::NewTask;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ids;
use super::seen::Seen;
use super::source::{self, Item, Items, LINE};
use crate::args::duration;
use crate::exit::Failure;
use crate::value::{self, json};

/// How to read the input, and what a task has unless its own line says otherwise.
#[derive(Args, Default)]
pub struct Options {
    /// This field of each JSON object, or this column of a table, is the id. The whole is the payload
    #[arg(long, value_name = "FIELD")]
    pub id_field: Option<String>,
    /// Keep the white space at both ends of each line of text
    #[arg(long)]
    keep_spaces: bool,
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// Text, which is the payload
    Text,
    /// A JSON object with the fields of a task, such as id, payload and after
    Tasks,
    /// Any JSON, which is the payload
    Payloads,
    /// A row of a table with a header. The payload is an object of its cells
    Csv,
    /// The same, divided by tabs
    Tsv,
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

/// The tasks that `tasks add` would make of these arguments, with no flag.
pub fn from_arguments(queue: &str, texts: &[String]) -> Result<Vec<NewTask>, Failure> {
    let options = Options::default();
    let reader = Reader::checked(queue, &options, None, || Ok(source::arguments(texts)))?;
    source::arguments(texts)
        .map(|item| reader.task(&item?))
        .collect()
}

pub struct Reader<'a> {
    queue: &'a str,
    options: &'a Options,
    format: Format,
    is_format_given: bool,
    pub items: u64,
    /// How many lines of text lose white space at an end.
    pub trimmed: u64,
}

impl<'a> Reader<'a> {
    /// A reader for `items`, if each is a task and no two that differ have one id.
    pub fn checked<'i>(
        queue: &'a str,
        options: &'a Options,
        given: Option<Format>,
        items: impl Fn() -> Result<Items<'i>, Failure>,
    ) -> Result<Self, Failure> {
        let format = match (given, items()?.next().transpose()?) {
            (Some(format), _) => format,
            _ if options.id_field.is_some() => Format::Payloads,
            (_, Some(first)) if first.text.trim_start().starts_with('{') => Format::Tasks,
            _ => Format::Text,
        };
        if options.id_field.is_some() && matches!(format, Format::Text | Format::Tasks) {
            let detail = "--id-field goes only with the formats payloads, csv and tsv.";
            return Err(Failure::Usage(detail.to_owned()));
        }
        let mut reader = Self {
            queue,
            options,
            format,
            is_format_given: given.is_some(),
            items: items()?.try_fold(0, |count, item| item.map(|_| count + 1))?,
            trimmed: 0,
        };
        let mut seen = Seen::with_room_for(reader.items).map_err(source::unreadable)?;
        for item in items()? {
            let (item, is_text) = (item?, format == Format::Text);
            let task = reader.task(&item)?;
            reader.trimmed += u64::from(is_text && reader.meant(&item) != item.text);
            let text = if is_text {
                &item.text
            } else {
                item.text.trim()
            };
            let clash = seen.clash(task.id(), text, item.number);
            if let Some(first) = clash.map_err(source::unreadable)? {
                let (id, kind) = (task.id(), item.kind.to_lowercase());
                return Err(item.bad(&match is_text && item.kind == LINE && !options.keep_spaces {
                    true => format!(
                        "It differs from line {first} only in the white space around it. Remove that, or add --keep-spaces."
                    ),
                    false => format!("Its id {id:?} is that of a different task, {kind} {first}."),
                }));
            }
        }
        Ok(reader)
    }

    pub fn task(&self, item: &Item) -> Result<NewTask, Failure> {
        let fields = match self.format {
            Format::Text => self.text(item),
            Format::Tasks => fields(item.text.trim()),
            Format::Payloads | Format::Csv | Format::Tsv => self.payload(item.text.trim()),
        };
        let task = fields.and_then(|fields| self.build(fields));
        task.map_err(|problem| item.bad(&problem))
    }

    fn meant<'i>(&self, item: &'i Item) -> &'i str {
        match item.kind == LINE && !self.options.keep_spaces {
            true => item.text.trim(),
            false => &item.text,
        }
    }

    fn text(&self, item: &Item) -> Result<Fields, String> {
        let text = self.meant(item);
        if !self.is_format_given && text.starts_with(['{', '[', '"']) {
            let advice = "It starts like JSON, but the input does not start with a task's object. \
                          Put one object on each line, as `jq -c` does, or add --format text, \
                          --format payloads or --format csv.";
            return Err(advice.to_owned());
        }
        let control = text.chars().find(|&c| c.is_control() && c != '\t');
        if let Some(control) = control.filter(|_| item.kind == LINE) {
            return Err(format!(
                "It holds the control character U+{:04X}. Save the input as lines of UTF-8 text, \
                 or add --null if NULs divide it.",
                u32::from(control)
            ));
        }
        let text = Some(value::string(text));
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
            json(payload.get()).map_err(|why| format!("Its payload {why}."))?;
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
