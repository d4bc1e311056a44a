//! The names under which libraries describe a tool call. A span may follow several conventions.

/// A span is a tool call if it has one of these attributes with its value.
pub(super) const MARKS: [(&str, &str); 4] = [
    ("gen_ai.operation.name", "execute_tool"),
    ("mcp.method.name", "tools/call"),
    ("openinference.span.kind", "TOOL"),
    ("ai.operationId", "ai.toolCall"),
];

// In each list, the first attribute that a span has counts.
pub(super) const TOOL: &[&str] = &["gen_ai.tool.name", "tool.name", "ai.toolCall.name"];
pub(super) const CALL_ID: &[&str] = &["gen_ai.tool.call.id", "tool.id", "ai.toolCall.id"];
pub(super) const ARGUMENTS: &[&str] =
    &["gen_ai.tool.call.arguments", "tool_arguments", "input.value", "ai.toolCall.args"];
pub(super) const RESULT: &[&str] =
    &["gen_ai.tool.call.result", "tool_response", "output.value", "ai.toolCall.result"];
pub(super) const ERROR_TYPE: &str = "error.type";

/// Together these name one MCP request, on the client and on the server.
pub(super) const REQUEST: [&str; 2] = ["mcp.session.id", "jsonrpc.request.id"];

/// What says more than a span's status: a source, its value (or any), and the outcome that it means.
pub(super) const ENDINGS: [(&str, Option<&str>, &str); 4] = [
    ("pydantic_ai.tool.failure_stage", Some("validation"), "invalid"),
    ("pydantic_ai.tool.deferral.name", None, "deferred"),
    // An MCP result and a LangChain message that carry an error back without raising it.
    ("result.isError", Some("true"), "failed"),
    ("result.data.status", Some("error"), "failed"),
];

/// What OpenInference writes in place of arguments that it was told to hide.
pub(super) const HIDDEN: &str = "__REDACTED__";
