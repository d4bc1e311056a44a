use std::fmt::{Display, Write};

use serde::Serialize;
use tracing::{Dispatch, Span};

use crate::unwind::contain;
use crate::{AuditLayer, Error, ErrorKind, Key};

/// Sets values on the nearest enclosing tool call, even one whose span did not declare them.
///
/// This is how a tool speaks for itself inside a span that a framework opened. The values go to
/// the audit layer alone, and an outcome set here stands before the framework's "success". Use
/// outside any tool call is reported to the error handler.
///
/// ```
/// use tracing_tool_audit::ToolCall;
///
/// # let (order, invoice) = (7, "inv-5521");
/// ToolCall::current().idempotency_key(order).outcome("created").external_id(invoice);
/// ```
///
/// Like a clone of the span, the value keeps the call open until it is dropped.
#[derive(Clone, Debug)]
pub struct ToolCall(Span);

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident => $key:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, value: impl Display) -> &Self {
            self.set(Key::$key, || {
                let mut text = String::new();
                write!(text, "{value}").map(|()| text).map_err(|error| error.to_string())
            })
        }
    )*};
}

impl ToolCall {
    /// The tool call that the current span is, or is inside.
    pub fn current() -> Self {
        Self(Span::current())
    }

    /// The tool call that `span` is, or is inside.
    pub fn of(span: &Span) -> Self {
        Self(span.clone())
    }

    setters! {
        /// Says how the call ended. The [`Vocabulary`](crate::Vocabulary) gives it its effect.
        outcome => Outcome,
        /// Names the thing done (the invoice, the message) as the other system does.
        external_id => ExternalId,
        /// Gives the key that all attempts at this action share.
        idempotency_key => IdempotencyKey,
        /// Gives the text of an error. With no outcome, the outcome is `error`.
        error => Error,
        /// Names the run.
        run_id => RunId,
        /// Names the step within the run.
        node => Node,
    }

    /// Says which attempt this is, counted from 1.
    pub fn attempt(&self, attempt: u64) -> &Self {
        self.set(Key::Attempt, || Ok(attempt.to_string()))
    }

    /// Gives the arguments, which are redacted like any others.
    pub fn arguments(&self, arguments: &(impl Serialize + ?Sized)) -> &Self {
        self.set(Key::Arguments, || to_json(arguments))
    }

    /// Says whether the tool is one that changes nothing.
    pub fn read_only(&self, read_only: bool) -> &Self {
        self.set(Key::ReadOnly, || Ok(read_only.to_string()))
    }

    pub(super) fn set(&self, key: Key, format: impl FnOnce() -> Result<String, String>) -> &Self {
        let (id, dispatch) =
            match self.0.with_subscriber(|(id, dispatch)| (id.clone(), dispatch.clone())) {
                Some((id, dispatch)) => (Some(id), dispatch),
                None => (None, tracing::dispatcher::get_default(Dispatch::clone)),
            };
        let Some(layer) = dispatch.downcast_ref::<AuditLayer>() else { return self };
        match (id, contain(format).flatten()) {
            (None, _) => layer.say_no_enclosing_call(),
            (Some(id), Ok(text)) => AuditLayer::all_in(&dispatch)
                .for_each(|layer| layer.set_on_nearest_call(&dispatch, &id, key, &text)),
            (Some(_), Err(why)) => {
                let message = format!("the value for {key:?} is left out of its record: {why}");
                layer.report(&Error::new(ErrorKind::Value, message));
            }
        }
        self
    }
}

pub(super) fn to_json(value: &(impl Serialize + ?Sized)) -> Result<String, String> {
    serde_json::to_string(value).map_err(|error| error.to_string())
}
