//! Guards and audits the tools of an MCP server or client, on rmcp 3.
//!
//! An [`Answer`](super::Answer) is the first text of its result, and is under `tracing-tool-audit/answer` in
//! `_meta`. It is also the structured content of a tool that is known to have no output schema.
//! Clients check a success against that schema, so there a result without the tool's own content
//! has `isError`, even if it says "done before".

use std::fmt::{self, Display};

use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Tool};
use rmcp::service::{MaybeSend, RunningService};
use rmcp::{ErrorData, RoleClient, Service, ServiceError};
use serde_json::Value;

use super::Guard;
use super::mcp::{INPUT_REQUIRED, META_KEY, Noted, Told, ending_of_error, is_refusal, told};
use super::reply::Reply;
use super::steps::{Request, declined};
use super::turn::NO_ANSWER;
use crate::Ending;

/// How rmcp's router marks arguments that never reached the tool.
const UNPARSED: &str = "failed to deserialize parameters:";

/// A server's `router.call(context)`, behind `guard`. Make it the body of `call_tool`.
/// The guard needs a scope from [`Guard::with_scope`], or no tool that may act is called.
///
/// A tool with `readOnlyHint` or `idempotentHint` is never stopped. A request for input counts as
/// having done nothing, so the round after it is made. A request that is cancelled before its tool
/// starts is not made. One that is cancelled later ends as its tool does, and a retry gets its result.
///
/// # Errors
///
/// The protocol error of the router or the tool, as it is.
pub async fn serve_tool<S: MaybeSend + 'static>(
    guard: &Guard,
    router: &ToolRouter<S>,
    context: ToolCallContext<'_, S>,
) -> Result<CallToolResponse, ErrorData> {
    guard.check_tools_once(|| router.map.keys().map(ToString::to_string).collect());
    let (name, arguments) = (context.name.clone(), context.arguments.clone());
    let (tool, cancelled) = (router.get(&name), context.request_context.ct.clone());
    // Never the run, which on a server is often one request, so that no retry would be stopped.
    let guard = &guard.with_scope(guard.scope.as_deref().unwrap_or_default());
    let is_refused = |input: &Value| input["action"].as_str().is_some_and(is_refusal);
    let is_declined = context.input_responses.iter().flatten().any(|(_, input)| is_refused(input));
    let returned = |result: &CallToolResult| match result.is_error {
        Some(true) if text_of(result).starts_with(UNPARSED) => {
            Ending::rejected().with_error(text_of(result))
        }
        _ if is_declined => declined(),
        _ => ending_of(result),
    };
    let call = || async {
        if cancelled.is_cancelled() {
            let ending = Ending::not_sent().with_outcome("cancelled");
            let error = ErrorData::internal_error("the request was cancelled", None);
            return Err(Other::Failed(ending, error));
        }
        match router.call(context).await {
            Ok(CallToolResponse::Complete(result)) => Ok(result),
            Ok(response) => Err(Other::Unfinished(response)),
            Err(error) if tool.is_none() => Err(Other::Failed(Ending::rejected(), error)),
            Err(error) => Err(Other::Failed(ending_of_error(error.code.0), error)),
        }
    };
    let arguments = arguments.unwrap_or_default().into();
    let request =
        Request { caller: &|| cancelled.is_cancelled(), ..request_for(&name, tool, &arguments) };
    respond(guard.reply(request, call, returned, Other::ending).await, tool)
}

/// A client's `session.call_tool(request)`, behind `guard`. All its rounds of input are one call.
///
/// `trusted` is the server's list of tools if you trust its hints, and else empty. A call that gets
/// no answer has no known end, and nor has a task. The key does not name the server, so give each a
/// scope of its own if their tools can have the same name.
///
/// # Errors
///
/// The session's own, as it is.
pub async fn call_tool<S: Service<RoleClient>>(
    guard: &Guard,
    session: &RunningService<RoleClient, S>,
    trusted: &[Tool],
    request: CallToolRequestParams,
) -> Result<CallToolResult, ServiceError> {
    if !trusted.is_empty() {
        guard.check_tools_once(|| trusted.iter().map(|tool| tool.name.to_string()).collect());
    }
    let (name, arguments) = (request.name.clone(), request.arguments.clone());
    let tool = trusted.iter().find(|tool| tool.name == name);
    let call = || async {
        if session.is_transport_closed() {
            return Err(Other::Failed(Ending::not_sent(), ServiceError::TransportClosed));
        }
        let mut result = session.call_tool(request).await.map_err(|error| {
            let ending = match &error {
                ServiceError::McpError(error) => ending_of_error(error.code.0),
                ServiceError::Timeout { .. } => Ending::timeout(),
                ServiceError::InputRequiredRoundsExceeded { .. } => INPUT_REQUIRED,
                ServiceError::Cancelled { .. } => Ending::unknown().with_outcome("cancelled"),
                _ if error.is_authorization_required() => Ending::rejected(),
                _ => Ending::unknown().with_outcome(NO_ANSWER),
            };
            Other::Failed(ending, error)
        })?;
        // The server must not speak in the guard's name.
        result.meta.iter_mut().for_each(|meta| _ = meta.0.remove(META_KEY));
        Ok(result)
    };
    let arguments = arguments.unwrap_or_default().into();
    let request = request_for(&name, tool, &arguments);
    match respond(guard.reply(request, call, ending_of, Other::ending).await, tool)? {
        CallToolResponse::Complete(result) => Ok(result),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

/// What a call gave, if not a result.
enum Other<E> {
    Failed(Ending, E),
    /// A request for input, or a task.
    Unfinished(CallToolResponse),
}

fn request_for<'a, E: Display>(
    name: &str,
    tool: Option<&Tool>,
    arguments: &Value,
) -> Request<'a, CallToolResult, Other<E>> {
    let hints = tool.and_then(|tool| tool.annotations.as_ref());
    let is_read_only = hints.is_some_and(|hints| hints.read_only_hint == Some(true));
    let plain = Request::plain(name, arguments);
    Request {
        attempts: plain.attempts.read_only(is_read_only),
        is_idempotent: hints.is_some_and(|hints| hints.idempotent_hint == Some(true)),
        structured: |result: &CallToolResult| Some(result.structured_content.as_ref()?.to_string()),
        ..plain
    }
}

fn ending_of(result: &CallToolResult) -> Ending {
    match result.is_error {
        Some(true) => Ending::unknown().with_error(text_of(result)),
        _ => Ending::acted(),
    }
}

fn respond<E>(
    reply: Reply<CallToolResult, Other<E>>,
    tool: Option<&Tool>,
) -> Result<CallToolResponse, E> {
    let has_no_schema = tool.is_some_and(|tool| tool.output_schema.is_none());
    match told(reply, |result| result.is_error == Some(true), has_no_schema) {
        Told::AsItCame(Ok(result)) => Ok(result.into()),
        Told::AsItCame(Err(Other::Unfinished(response))) => Ok(response),
        Told::AsItCame(Err(Other::Failed(_, error))) => Err(error),
        Told::Noted(noted) => Ok(with_answer(noted).into()),
    }
}

fn with_answer(noted: Noted<CallToolResult>) -> CallToolResult {
    let answer = noted.answer;
    let mut result = noted.result.unwrap_or_else(|| CallToolResult::success(Vec::new()));
    if noted.is_error {
        result.is_error = Some(true);
    }
    if noted.is_structured {
        result.structured_content = Some(answer.to_json());
    }
    result.content.insert(0, ContentBlock::text(answer.to_string()));
    result.meta.get_or_insert_default().0.insert(META_KEY.to_owned(), answer.to_json());
    result
}

fn text_of(result: &CallToolResult) -> String {
    let texts = result.content.iter().filter_map(|content| Some(&*content.as_text()?.text));
    texts.collect::<Vec<_>>().join("\n")
}

impl<E> Other<E> {
    fn ending(&self) -> Ending {
        match self {
            Self::Failed(ending, _) => ending.clone(),
            Self::Unfinished(CallToolResponse::InputRequired(_)) => INPUT_REQUIRED,
            Self::Unfinished(_) => Ending::unknown().with_outcome("unfinished"),
        }
    }
}

impl<E: Display> Display for Other<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(_, error) => error.fmt(f),
            Self::Unfinished(CallToolResponse::Task(created)) => {
                write!(f, "it goes on as task {}", created.task.task_id)
            }
            Self::Unfinished(_) => Ok(()),
        }
    }
}
