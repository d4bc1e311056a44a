//! An MCP tool call and what its result means, which are the same on both sides.

use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use tracing_tool_audit::{Ending, ToolCall, tool_call};

pub fn open(request: &CallToolRequestParams, tool: Option<&Tool>) -> ToolCall {
    let key = request.arguments.as_ref().and_then(|arguments| arguments.get("key")?.as_str());
    let read_only = tool.and_then(|tool| tool.annotations.as_ref()?.read_only_hint);
    let span = tool_call!(tool = &*request.name, idempotency_key = key, read_only);
    ToolCall::of(&span).arguments(&request.arguments).clone()
}

pub fn ending(result: &CallToolResult) -> Ending {
    let id = result.structured_content.as_ref().and_then(|content| content["id"].as_str());
    let text = result.content.iter().find_map(|content| Some(&*content.as_text()?.text));
    match result.is_error {
        Some(true) => Ending::unknown().with_error(text.unwrap_or_default()),
        _ => Ending::acted().with_id(id.unwrap_or_default()),
    }
}
