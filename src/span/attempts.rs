use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Serialize;
use tracing::Span;

use super::ToolCall;
use super::tool_call::to_json;
use crate::Key;
use crate::unwind::contain;

/// One action, which hands out a numbered span for each attempt at it.
///
/// Make it outside the retry loop and call [`next_span`](Self::next_span) inside. It needs only
/// `&self`, and clones count on together, so it fits any retry crate.
///
/// ```
/// use tracing_tool_audit::Attempts;
///
/// # fn create_invoice() -> Result<&'static str, std::io::Error> { Ok("inv-5521") }
/// let attempts = Attempts::new("billing.create_invoice")
///     .idempotency_key("run-8841:send_invoice")
///     .arguments(&serde_json::json!({"account": "ACC-1187", "amount": 250.0}));
///
/// for _ in 0..3 {
///     let span = attempts.next_span();
///     match create_invoice() {
///         Ok(id) => {
///             span.record("outcome", "created").record("external_id", id);
///             break;
///         }
///         Err(error) => _ = span.record("error", error.to_string()),
///     }
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Attempts {
    tool: String,
    idempotency_key: Option<String>,
    run_id: Option<String>,
    node: Option<String>,
    arguments: Option<Result<String, String>>,
    made: Arc<AtomicU64>,
}

impl Attempts {
    /// An action of this tool that has not been attempted yet.
    pub fn new(tool: impl Into<String>) -> Self {
        Self {
            tool: tool.into(),
            idempotency_key: None,
            run_id: None,
            node: None,
            arguments: None,
            made: Arc::default(),
        }
    }

    /// The key that is sent to the other system with every attempt.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// The run, where no enclosing span names it.
    pub fn run_id(mut self, run_id: impl Into<String>) -> Self {
        self.run_id = Some(run_id.into());
        self
    }

    /// The step within the run, where no enclosing span names it.
    pub fn node(mut self, node: impl Into<String>) -> Self {
        self.node = Some(node.into());
        self
    }

    /// The arguments. They go to the audit layer alone, since other layers do not redact.
    pub fn arguments(mut self, arguments: &(impl Serialize + ?Sized)) -> Self {
        self.arguments = Some(contain(|| to_json(arguments)).flatten());
        self
    }

    /// Counts on from attempts that an earlier process made.
    pub fn after(mut self, earlier_attempts: u64) -> Self {
        self.made = Arc::new(AtomicU64::new(earlier_attempts));
        self
    }

    /// The span of the next attempt, as [`tool_call!`](crate::tool_call) makes it.
    pub fn next_span(&self) -> Span {
        let span = crate::tool_call!(
            tool = self.tool,
            idempotency_key = self.idempotency_key,
            attempt = self.made.fetch_add(1, Relaxed).saturating_add(1),
            run_id = self.run_id,
            node = self.node,
        );
        if let Some(arguments) = &self.arguments {
            ToolCall::of(&span).set(Key::Arguments, || arguments.clone());
        }
        span
    }
}

/// Without the arguments, which are not redacted yet.
impl fmt::Debug for Attempts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attempts")
            .field("tool", &self.tool)
            .field("idempotency_key", &self.idempotency_key)
            .field("made", &self.made)
            .finish_non_exhaustive()
    }
}
