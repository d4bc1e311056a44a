//! Runs the attempts at one action, each in a numbered span of its own.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use tracing::Span;

use super::layers::with_layers;
use super::run::RunningCall;
use super::tool_call::{set, to_json};
use crate::faults::unwind::contain;
use crate::layer::Extras;
use crate::{Ending, Key};

/// One action, each attempt at which gets a numbered record.
///
/// ```
/// use tracing_tool_audit::{Attempts, Ending};
///
/// # struct Invoice { id: String }
/// # async fn create_invoice(_: &str) -> std::io::Result<Invoice> { Ok(Invoice { id: "inv-5521".into() }) }
/// async fn bill(order: &str) -> std::io::Result<Invoice> {
///     let attempts = Attempts::new("billing.create_invoice").idempotency_key(order);
///     attempts.run(create_invoice(order), |made| Ending::acted().with_id(&made.id), failure).await
/// }
///
/// fn failure(error: &std::io::Error) -> Ending {
///     match error.kind() {
///         std::io::ErrorKind::ConnectionRefused => Ending::not_sent(),
///         _ => Ending::unknown(),
///     }
/// }
/// ```
///
/// With retries, make it outside the loop and [`run`](Self::run) inside. That needs only `&self`,
/// and clones count on together, so it fits any retry crate.
#[derive(Clone)]
#[must_use]
pub struct Attempts {
    pub(crate) tool: String,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) tenant: Option<String>,
    pub(super) run_id: Option<String>,
    pub(super) node: Option<String>,
    arguments: Option<Result<String, String>>,
    pub(crate) read_only: bool,
    pub(crate) is_key_sent: bool,
    extras: Option<Box<Extras>>,
    /// A framework's span for this very call, which a guarded call takes over.
    pub(super) framework_span: Option<Span>,
    made: Arc<AtomicU64>,
}

impl Attempts {
    /// An action of this tool that has not been attempted yet.
    pub fn new(tool: impl Into<String>) -> Self {
        Self {
            tool: tool.into(),
            idempotency_key: None,
            tenant: None,
            run_id: None,
            node: None,
            arguments: None,
            read_only: false,
            is_key_sent: true,
            extras: None,
            framework_span: None,
            made: Arc::default(),
        }
    }

    /// The key that all attempts at this action share. It is ours, and need not be one that is sent
    /// to the other system.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// The same as [`idempotency_key`](Self::idempotency_key), for a number, a UUID or the like.
    pub fn key(self, key: impl Display) -> Self {
        self.idempotency_key(key.to_string())
    }

    /// Whose key it is, where keys are unique only within a tenant. Claims, alarms and reports keep
    /// tenants apart. Like the key, it is never redacted.
    pub fn tenant(mut self, tenant: impl Display) -> Self {
        self.tenant = Some(tenant.to_string()).filter(|tenant| !tenant.is_empty());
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

    /// Says which arguments (names or dotted paths) make a call the same. The others, such as a
    /// timestamp, may then change under one key with no conflict and no warning.
    pub fn identified_by(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: BTreeSet<_> = arguments.into_iter().map(Into::into).collect();
        self.extras.get_or_insert_default().identifying = Vec::from_iter(names);
        self
    }

    /// Says whether the tool is one that changes nothing. Such a call is never stopped.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.read_only = read_only;
        self
    }

    /// Adds a text to the record's `fields`, where it is redacted like any other. It goes to the
    /// audit layer alone.
    pub fn field(mut self, name: &'static str, value: impl Display) -> Self {
        self.extras.get_or_insert_default().fields.push((name, value.to_string()));
        self
    }

    /// Counts on from attempts that an earlier process made.
    pub fn after(mut self, earlier_attempts: u64) -> Self {
        self.made = Arc::new(AtomicU64::new(earlier_attempts));
        self
    }

    /// Runs a future as the next attempt, writes its record, and gives its result back.
    ///
    /// `on_ok` and `on_err` say what the result means, and an error's text is added. The attempt
    /// begins now, inside the current span, and its own span is entered while the future is polled.
    /// The record is written as the future ends, even if a pooled connection still holds that span.
    ///
    /// A panic gives `panicked` and goes on unwinding. Dropping the future, as a timeout around it
    /// does, gives `unreported`. Both have the effect `unknown`, unless the call had already said
    /// that it was done.
    ///
    /// The future does not borrow `self`, and is `Send` if the arguments are.
    pub fn run<F, T, E, A, B>(
        &self,
        call: F,
        on_ok: A,
        on_err: B,
    ) -> impl Future<Output = Result<T, E>> + use<F, T, E, A, B>
    where
        F: IntoFuture<Output = Result<T, E>>,
        E: Display,
        A: FnOnce(&T) -> Ending,
        B: FnOnce(&E) -> Ending,
    {
        RunningCall::begin(self.next_span()).future(call, on_ok, on_err)
    }

    /// Like [`run`](Self::run), for a closure.
    pub fn run_blocking<T, E: Display>(
        &self,
        call: impl FnOnce() -> Result<T, E>,
        on_ok: impl FnOnce(&T) -> Ending,
        on_err: impl FnOnce(&E) -> Ending,
    ) -> Result<T, E> {
        RunningCall::begin(self.next_span()).closure(call, on_ok, on_err)
    }

    /// The span of the next attempt, as [`tool_call!`](crate::tool_call) makes it, for a call that
    /// you make yourself. Say how it went with [`ToolCall::end`](crate::ToolCall::end).
    pub fn next_span(&self) -> Span {
        let Self { tool, idempotency_key, tenant: key_tenant, run_id, node, .. } = self;
        let (attempt, read_only) = (self.next_number(), self.read_only.then_some(true));
        let span =
            crate::tool_call!(tool, idempotency_key, key_tenant, attempt, run_id, node, read_only);
        self.give_the_rest_to(&span);
        span
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.made.fetch_add(1, Relaxed).saturating_add(1)
    }

    pub(crate) fn identifying_arguments(&self) -> &[String] {
        self.extras.as_ref().map_or(&[], |extras| &extras.identifying)
    }

    /// Takes arguments that are JSON already, with their numbers as they are.
    pub(crate) fn with_arguments_json(self, json: String) -> Self {
        Self { arguments: Some(Ok(json)), ..self }
    }

    /// Gives the record an id that came with the request: the model's, or a trace's.
    #[cfg(feature = "cli")]
    pub(crate) fn with_id(mut self, slot: crate::record::Slot, id: &str) -> Self {
        self.extras.get_or_insert_default().ids.push((slot, id.to_owned()));
        self
    }

    /// For a key that the other system never sees, and so cannot be trusted to honour.
    pub(crate) fn with_unsent_key(self) -> Self {
        Self { is_key_sent: false, ..self }
    }

    /// If `span` is a call of this tool that a framework has opened and nothing has touched, the
    /// next record is that call's, so that it has only one. Such an action has no tenant, and takes
    /// its run from the spans around it.
    pub(crate) fn in_place_of(mut self, span: Span) -> Self {
        self.framework_span = Some(span).filter(|span| !span.is_disabled());
        self
    }

    /// Before redaction.
    pub(crate) fn arguments_json(&self) -> Result<Option<&str>, &String> {
        self.arguments.as_ref().map(Result::as_deref).transpose()
    }

    /// The values that go to the audit layer alone.
    #[inline]
    pub(super) fn give_the_rest_to(&self, span: &Span) {
        if let Some(extras) = &self.extras {
            with_layers(span, |tracker, _, id| {
                tracker.call(id).iter().for_each(|call| call.add_extras(extras))
            });
        }
        if let Some(arguments) = &self.arguments {
            set(span, Key::Arguments, arguments);
        }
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
