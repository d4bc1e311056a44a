//! The span of an MCP tool call, which is the same on both sides.

use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use tracing::Span;
use tracing::field::Empty;
use tracing_tool_audit::{ToolCall, tool_call};

/// An outcome in this field gives way to one that the tool sets with `ToolCall`.
pub const PROTOCOL_OUTCOME: &str = "gen_ai.tool.call.outcome";

pub fn call_span(request: &CallToolRequestParams, tool: Option<&Tool>) -> Span {
    let key = request.arguments.as_ref().and_then(|arguments| arguments.get("key")?.as_str());
    let span = tool_call!(
        tool = &*request.name,
        idempotency_key = key,
        read_only = tool.and_then(|tool| tool.annotations.as_ref()?.read_only_hint),
        { PROTOCOL_OUTCOME } = Empty,
    );
    ToolCall::of(&span).arguments(&request.arguments);
    span
}

pub fn record_result(span: &Span, result: &CallToolResult) {
    if result.is_error == Some(true) {
        let text = result.content.iter().find_map(|content| content.as_text());
        span.record(PROTOCOL_OUTCOME, "error").record("error", text.map(|text| &text.text));
    } else {
        let id = result.structured_content.as_ref().and_then(|content| content["id"].as_str());
        span.record(PROTOCOL_OUTCOME, "success").record("external_id", id);
    }
}
