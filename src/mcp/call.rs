//! One call of a tool.

use serde::de::DeserializeOwned;

use crate::protocol::fields::Fields;
use crate::protocol::input::{Type, Whole};
use crate::protocol::refusal::Refusal;
use crate::protocol::tools::{Action, OFFSET};

/// A call of a tool, with its defaults filled in. Advice has to fit it.
pub struct ToolCall<'a> {
    pub action: Action,
    pub arguments: Fields<'a>,
}

impl ToolCall<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.arguments.raw(name).is_some()
    }

    /// Where to go on in a result that was too long. No operation has this field to validate.
    pub fn offset(&self) -> Result<usize, Refusal> {
        let json = self.arguments.raw(OFFSET).unwrap_or("0");
        Ok(Whole(0..=u32::MAX.into()).parse(OFFSET, json)? as usize)
    }

    /// An argument that has been validated.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.arguments.raw(name)?).ok()
    }
}
