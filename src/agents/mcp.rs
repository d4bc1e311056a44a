//! What an MCP message means to the guard, and what goes into a result for its answer. rmcp's
//! adapters and the proxy both go by this.

use super::reply::Reply;
use super::{Answer, Status};
use crate::{Effect, Ending};

pub(crate) const META_KEY: &str = "tracing-tool-audit/answer";
pub(crate) const INPUT_REQUIRED: Ending = Ending::new("input required", Effect::None);

/// In MCP 2025-11-25, the user has to open a page first, as to sign in.
const URL_ELICITATION_REQUIRED: i32 = -32042;
/// The client then sends the request again in another revision.
const UNSUPPORTED_PROTOCOL_VERSION: i32 = -32022;

/// A tool may give any other code after it has acted.
pub(crate) fn ending_of_error(code: i32) -> Ending {
    match code {
        URL_ELICITATION_REQUIRED => INPUT_REQUIRED,
        UNSUPPORTED_PROTOCOL_VERSION => Ending::rejected(),
        _ => Ending::unknown(),
    }
}

/// Whether a person's answer to a question, with this `action`, withholds what was asked for.
pub(crate) fn is_refusal(action: &str) -> bool {
    matches!(action, "decline" | "cancel")
}

/// A result that has an answer as its first text, and in `_meta`.
pub(crate) struct Noted<T> {
    pub(crate) answer: Answer,
    /// The tool's own, or an earlier call's.
    pub(crate) result: Option<T>,
    /// It is marked as an error, even if `result` is none.
    pub(crate) is_error: bool,
    /// The answer is its structured content too.
    pub(crate) is_structured: bool,
}

pub(crate) enum Told<T, E> {
    AsItCame(Result<T, E>),
    Noted(Noted<T>),
}

/// Clients check a success against the tool's output schema. So unless the tool is known to have
/// none, a result without its own content is an error, even if it says "done before".
pub(crate) fn told<T, E>(
    reply: Reply<T, E>,
    is_error: impl FnOnce(&T) -> bool,
    has_no_schema: bool,
) -> Told<T, E> {
    let (answer, result, is_error) = match reply {
        Reply::Own(answer, Ok(result)) => match answer.adds_to_own(is_error(&result)) {
            true => (answer, Some(result), false),
            false => return Told::AsItCame(Ok(result)),
        },
        Reply::Own(_, Err(error)) => return Told::AsItCame(Err(error)),
        Reply::Earlier(answer, result) => {
            let is_error = answer.status() != Status::DoneBefore;
            (answer.before_result(), Some(result), is_error)
        }
        Reply::Stopped(answer) => {
            let is_done = matches!(answer.status(), Status::Done | Status::DoneBefore);
            (answer, None, !(is_done && has_no_schema))
        }
    };
    let is_structured = result.is_none() && has_no_schema;
    Told::Noted(Noted { answer, result, is_error, is_structured })
}
