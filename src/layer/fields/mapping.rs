//! Lets a service say which of its own spans are tool calls, and which field fills which key.

use std::fmt;
use std::sync::Arc;

use tracing::Metadata;

/// A key of the record that a span's field can fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Key {
    /// `run_id`, which calls inherit from the spans around them.
    RunId,
    /// `node`, which calls inherit from the spans around them.
    Node,
    /// `tool`.
    Tool,
    /// `arguments`.
    Arguments,
    /// `idempotency_key`.
    IdempotencyKey,
    /// `attempt`.
    Attempt,
    /// `outcome`.
    Outcome,
    /// `external_id`.
    ExternalId,
    /// `error`.
    Error,
    /// `call_id`.
    CallId,
    /// Whether the tool is read-only.
    ReadOnly,
}

pub(super) type Convert = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// Makes tool calls of spans that were named without this crate in mind.
///
/// Fields with the usual names keep their meaning. A span with no field for the tool goes by its
/// own name. A field mapped to [`Key::RunId`] or [`Key::Node`] counts on every span, so that calls
/// inherit it.
///
/// ```
/// use tracing_tool_audit::{Key, Mapping};
///
/// let mapping = Mapping::new(|span| span.name() == "tool")
///     .with_converted_field("otel.name", Key::Tool, |name| Some(name.strip_prefix("tool.")?.to_owned()))
///     .with_field("status", Key::Outcome)
///     .with_field("request_id", Key::RunId);
/// let layer = tracing_tool_audit::layer().with_mapping(mapping);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Mapping {
    pub(super) matches: Arc<dyn Fn(&Metadata<'_>) -> bool + Send + Sync>,
    pub(super) fields: Vec<(String, Key, Option<Convert>)>,
}

impl Mapping {
    /// Matches the spans for which `matches` is true. Its answer is kept for each callsite.
    pub fn new(matches: impl Fn(&Metadata<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self { matches: Arc::new(matches), fields: Vec::new() }
    }

    /// Fills `key` from the field `name`.
    pub fn with_field(mut self, name: impl Into<String>, key: Key) -> Self {
        self.fields.push((name.into(), key, None));
        self
    }

    /// Fills `key` with what `convert` makes of the text of the field `name`. `None` gives null.
    pub fn with_converted_field(
        mut self,
        name: impl Into<String>,
        key: Key,
        convert: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.fields.push((name.into(), key, Some(Arc::new(convert))));
        self
    }
}

impl fmt::Debug for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.fields.iter().map(|(name, key, _)| (name, key))).finish()
    }
}
