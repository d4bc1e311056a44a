//! What came of a call.

use std::fmt;

use serde_json::value::RawValue;

use crate::Ending;
use crate::agents::NO_ANSWER;
use crate::agents::mcp::{INPUT_REQUIRED, ending_of_error};
use crate::command::proxy::wire::Object;

/// As JSON. It may have `isError`.
pub(crate) type ToolResult = Box<RawValue>;
pub(crate) type Came = Result<ToolResult, NoResult>;

#[derive(Clone)]
pub(crate) struct NoResult {
    pub(super) ending: Ending,
    pub(super) message: String,
}

impl NoResult {
    fn new(ending: Ending, message: &str) -> Self {
        Self { ending, message: message.to_owned() }
    }

    /// A JSON-RPC error.
    pub(crate) fn error(code: i32, message: &str) -> Self {
        Self::new(ending_of_error(code), message)
    }

    pub(crate) fn not_sent() -> Self {
        Self::new(Ending::not_sent(), "it was cancelled first, or the server had gone")
    }

    pub(crate) fn input_required() -> Self {
        Self::new(INPUT_REQUIRED, "")
    }

    /// A task that did it, and whose result was not fetched.
    pub(crate) fn completed() -> Self {
        Self::new(Ending::acted(), "")
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(Ending::unknown().with_outcome("cancelled"), "")
    }

    pub(crate) fn timeout() -> Self {
        Self::new(Ending::timeout(), "")
    }

    pub(crate) fn no_answer(why: &str) -> Self {
        Self::new(Ending::unknown().with_outcome(NO_ANSWER), why)
    }
}

impl fmt::Display for NoResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

pub(super) fn members(result: &RawValue) -> Object<'_> {
    Object::parse(result.get()).unwrap_or_default()
}

pub(super) fn text_in(result: &Object<'_>) -> String {
    Vec::from_iter(result.objects("content").filter_map(|block| block.text("text"))).join("\n")
}
