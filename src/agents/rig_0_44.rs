//! Guards a tool of a rig 0.44 agent.

use rig_core::message::ToolResultContent;
use rig_core::tool::{
    DynamicTool, IntoToolOutput, Tool, ToolContext, ToolErrorKind, ToolExecutionError, ToolOutput,
};
use serde::Deserialize;
use serde_json::Value;

use super::reply::Reply;
use super::steps::Request;
use super::turn::NO_ANSWER;
use super::{Answer, Guard, Status};
use crate::faults::unwind::lock;
use crate::{Ending, ToolCall};

/// The same tool behind `guard`: `.tool(guarded(&guard, CreateInvoice))`.
///
/// Each call keeps the one record of rig's own span, with rig's call id. An error may have acted,
/// unless it is [`ToolExecutionError::refused`], the arguments did not parse, or the tool has said
/// what it did through [`ToolCall::current`].
pub fn guarded<T: Tool>(guard: &Guard, tool: T) -> impl Tool + use<T> {
    lock(&guard.rig_tools).insert(T::NAME.to_owned());
    GuardedTool { guard: guard.clone(), tool }
}

/// Like [`guarded`], for a tool that is defined as the program runs, such as one of an MCP server.
pub fn guarded_dynamic(guard: &Guard, tool: DynamicTool) -> DynamicTool {
    let (guard, definition, probed) = (guard.clone(), tool.definition(), tool.clone());
    lock(&guard.rig_tools).insert(definition.name.to_string());
    let (name, description, parameters) =
        (definition.name, definition.description, definition.parameters);
    let guarded = DynamicTool::new_with_context(
        name,
        description,
        parameters,
        move |context: &mut ToolContext, arguments: Value| {
            let (guard, tool) = (guard.clone(), tool.clone());
            Box::pin(async move {
                let call = tool.execute_with(context, arguments.clone());
                respond(&guard, tool.name().as_ref(), &arguments, call).await
            })
        },
    );
    guarded.with_liveness(move || probed.is_live())
}

struct GuardedTool<T> {
    guard: Guard,
    tool: T,
}

impl<T: Tool> Tool for GuardedTool<T> {
    const NAME: &'static str = T::NAME;
    type Args = Value;
    type Output = ToolOutput;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        self.tool.description()
    }

    fn parameters(&self) -> Value {
        self.tool.parameters()
    }

    async fn call(
        &self,
        context: &mut ToolContext,
        arguments: Value,
    ) -> Result<ToolOutput, ToolExecutionError> {
        // As rig itself does for a model that sends null in place of no arguments.
        let is_absent = arguments.is_null() && T::Args::deserialize(&arguments).is_err();
        let arguments = if is_absent { serde_json::json!({}) } else { arguments };
        respond(&self.guard, T::NAME, &arguments, self.call_unguarded(context, &arguments)).await
    }
}

impl<T: Tool> GuardedTool<T> {
    async fn call_unguarded(
        &self,
        context: &mut ToolContext,
        arguments: &Value,
    ) -> Result<ToolOutput, ToolExecutionError> {
        let arguments = T::Args::deserialize(arguments).map_err(|error| {
            ToolCall::current().end(Ending::rejected());
            ToolExecutionError::invalid_args(format!("the arguments do not parse: {error}"))
        })?;
        let output = self.tool.call(context, arguments).await;
        output.map_err(|error| self.tool.map_error(error))?.into_tool_output()
    }
}

async fn respond(
    guard: &Guard,
    name: &str,
    arguments: &Value,
    call: impl Future<Output = Result<ToolOutput, ToolExecutionError>>,
) -> Result<ToolOutput, ToolExecutionError> {
    guard.check_tools_once(|| lock(&guard.rig_tools).iter().cloned().collect());
    let request = Request {
        structured: |output: &ToolOutput| output.as_json().map(Value::to_string),
        // The error's own text is for operators, and rig keeps it from the model.
        shown: |error: &ToolExecutionError| error.model_output().render(),
        ..Request::plain(name, arguments)
    };
    match guard.reply(request, || call, |_| Ending::acted(), ending_of).await {
        Reply::Own(answer, Ok(output)) if answer.adds_to_own(false) => after(&answer, output),
        Reply::Own(answer, Err(error)) if answer.adds_to_own(true) => {
            let output = after(&answer, error.model_output().clone())?;
            // rig marks a timeout as retryable, and a hook may go by that.
            Err(error.with_model_output(output).with_retryable(false))
        }
        Reply::Own(_, result) => result,
        Reply::Earlier(answer, output) => {
            let answer = answer.before_result();
            in_place_of_a_call(&answer, after(&answer, output)?)
        }
        Reply::Stopped(answer) => in_place_of_a_call(&answer, ToolOutput::json(answer.to_json())),
    }
}

fn ending_of(error: &ToolExecutionError) -> Ending {
    match error.kind() {
        _ if error.is_refusal() => Ending::rejected(),
        ToolErrorKind::Timeout => Ending::timeout(),
        ToolErrorKind::Network => Ending::unknown().with_outcome(NO_ANSWER),
        ToolErrorKind::Provider if is_unanswered_mcp_request(error.message()) => {
            Ending::unknown().with_outcome(NO_ANSWER)
        }
        _ => Ending::unknown(),
    }
}

/// rig-rmcp gives one kind to a lost connection and to a server's protocol error. Their source is a
/// type of another rmcp than ours, so only the text tells them apart.
fn is_unanswered_mcp_request(message: &str) -> bool {
    message.starts_with("MCP tool '")
        && message
            .split_once("' request failed: ")
            .is_some_and(|(_, cause)| !cause.starts_with("Mcp error: "))
}

fn after(answer: &Answer, output: ToolOutput) -> Result<ToolOutput, ToolExecutionError> {
    let note = ToolResultContent::json(answer.to_json());
    ToolOutput::content([note].into_iter().chain(output.into_content()).collect())
}

fn in_place_of_a_call(
    answer: &Answer,
    output: ToolOutput,
) -> Result<ToolOutput, ToolExecutionError> {
    let error = ToolExecutionError::other(answer.to_string());
    match answer.status() {
        Status::DoneBefore => Ok(output),
        Status::NotDone => Err(error.with_model_output(output)),
        _ => Err(error.with_model_output(output).with_retryable(false)),
    }
}
