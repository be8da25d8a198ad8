//! JSON-RPC messages. Their parts stay JSON text, so that ids and stored values keep their bytes.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::protocol::fields::Fields;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const UNAUTHORIZED: i32 = -32001;
pub const HEADER_MISMATCH: i32 = -32020;
pub const UNSUPPORTED_VERSION: i32 = -32022;

/// A message that expects a response.
pub struct Call {
    /// JSON text.
    pub id: String,
    pub method: String,
    /// Each parameter's name and JSON text.
    params: Vec<(String, String)>,
}

impl Call {
    /// `None` is a notification or a response: without a session, neither has anything to change.
    /// A fault comes with the message's id, where that could be read.
    pub fn parse(json: &str) -> Result<Option<Self>, (Option<String>, Fault)> {
        let message = object("A message", json).map_err(|fault| {
            let syntax = serde_json::from_str::<&RawValue>(json).err();
            (None, syntax.map_or(fault, Fault::unparsed))
        })?;
        let has = |name| message.iter().any(|(other, _)| other == name);
        let id = message.raw("id").filter(|id| is_id(id)).map(String::from);
        let invalid = |problem: &str| (id.clone(), Fault::invalid_request(problem));
        if text(message.raw("jsonrpc")).as_deref() != Some("2.0") {
            return Err(invalid("`jsonrpc` must be \"2.0\"."));
        }
        if !has("method") && (has("result") || has("error")) {
            return Ok(None);
        }
        let method = text(message.raw("method"));
        let method = method.ok_or_else(|| invalid("`method` must be a string."))?;
        let params = object("`params`", message.raw("params").unwrap_or("{}"))
            .map_err(|fault| (id.clone(), fault))?;
        let params = params.iter().map(|(name, json)| (name.into(), json.into()));
        match id.clone() {
            Some(id) => Ok(Some(Self {
                id,
                method,
                params: params.collect(),
            })),
            None if !has("id") && method.starts_with("notifications/") => Ok(None),
            // Accepting it in silence would let the caller think that a tool had run.
            None => Err(invalid("A request needs an `id`: a string or an integer.")),
        }
    }

    /// A parameter's JSON text. `null` counts as absent.
    pub fn param(&self, name: &str) -> Option<&str> {
        let (_, json) = self.params.iter().find(|(other, _)| other == name)?;
        Some(json.as_str()).filter(|json| *json != "null")
    }

    /// A parameter that is a string.
    pub fn text(&self, name: &str) -> Option<String> {
        text(self.param(name))
    }
}

/// Our messages have text keys only, so writing one cannot fail.
pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn is_id(json: &str) -> bool {
    let digits = json.strip_prefix('-').unwrap_or(json);
    json.starts_with('"') || digits.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn text(json: Option<&str>) -> Option<String> {
    serde_json::from_str(json?).ok()
}

/// Reads an object, and refuses a repeated member: a gateway might have acted on the other one.
pub fn object<'a>(what: &str, json: &'a str) -> Result<Fields<'a>, Fault> {
    let fields =
        Fields::from_json(what, json).map_err(|refusal| Fault::invalid_request(refusal.detail))?;
    let mut seen = BTreeSet::new();
    if fields.iter().any(|(name, _)| !seen.insert(name)) {
        return Err(Fault::invalid_request(format!(
            "{what} has a repeated member. Send each once."
        )));
    }
    Ok(fields)
}

/// A JSON-RPC error, and the HTTP status that carries it.
#[derive(Serialize)]
pub struct Fault {
    #[serde(skip)]
    pub status: u16,
    pub code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<serde_json::Value>,
}

impl Fault {
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self {
            status: 400,
            code,
            message: message.into(),
            data: None,
        }
    }

    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(INVALID_REQUEST, message)
    }

    pub fn unparsed(error: serde_json::Error) -> Self {
        Self::new(PARSE_ERROR, format!("The body is not valid JSON: {error}."))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome<'a, T> {
    Result(T),
    Error(&'a Fault),
}

pub fn success(id: &str, result: impl Serialize) -> Box<RawValue> {
    response(Some(id), Outcome::Result(result))
}

pub fn failure(id: Option<&str>, fault: &Fault) -> Box<RawValue> {
    response(id, Outcome::<()>::Error(fault))
}

fn response<T: Serialize>(id: Option<&str>, outcome: Outcome<T>) -> Box<RawValue> {
    #[derive(Serialize)]
    struct Response<'a, T> {
        jsonrpc: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a RawValue>,
        #[serde(flatten)]
        outcome: Outcome<'a, T>,
    }
    let response = Response {
        jsonrpc: "2.0",
        id: id.and_then(|id| serde_json::from_str(id).ok()),
        outcome,
    };
    to_raw_value(&response).unwrap_or_default()
}
