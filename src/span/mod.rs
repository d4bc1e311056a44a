//! Aids for making tool calls and saying how they went.

mod attempts;
mod layers;
mod macros;
mod run;
mod tool_call;

pub use attempts::Attempts;
pub use tool_call::ToolCall;
