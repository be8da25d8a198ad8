//! One call of a tool.

use serde::de::DeserializeOwned;

use crate::protocol::fields::Fields;
use crate::protocol::tools::Action;

/// A call of a tool, with its defaults filled in. Advice has to fit it.
pub struct ToolCall<'a> {
    pub action: Action,
    pub arguments: Fields<'a>,
}

impl ToolCall<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.arguments.raw(name).is_some()
    }

    /// An argument that has been validated.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.arguments.raw(name)?).ok()
    }
}
