//! What a tool's author tells the guard about that tool.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::{Ending, json};

type Found = Pin<Box<dyn Future<Output = Result<Vec<String>, String>> + Send>>;
type LookUp = Arc<dyn Fn(String, Value) -> Found + Send + Sync>;

/// How a [`Guard`](super::Guard) treats one tool.
///
/// By default all its arguments identify a call, no result is stored, and a caller that knows what
/// became of a call may make it again.
#[derive(Clone, Default)]
#[must_use]
pub struct ToolRules {
    /// Sorted.
    pub(super) identifying: Vec<String>,
    pub(super) is_repeatable: bool,
    is_once: bool,
    pub(super) keeps_result: bool,
    pub(super) settle: Option<(Duration, LookUp)>,
    pub(super) skips_first_look: bool,
    id_path: Option<String>,
}

impl ToolRules {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same call acts at most once in its scope, for as long as the history remembers. Any error
    /// that may have acted then needs a person, or a [look-up](Self::settle_after).
    pub fn once(mut self) -> Self {
        self.is_once = true;
        self
    }

    /// As [`once`](Self::once), and only these arguments (names or dotted paths) make a call the same,
    /// so a model may reword the others. If one is missing, null or empty, the call is not made.
    pub fn identified_by(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: BTreeSet<_> = arguments.into_iter().map(Into::into).collect();
        self.identifying = Vec::from_iter(names);
        self
    }

    /// Each call is an action of its own, as with "add one more". Neither the guard nor a report
    /// takes it for a repeat.
    pub fn repeatable(mut self) -> Self {
        self.is_repeatable = true;
        self
    }

    /// Gives a repeat the first call's result, within the limits of
    /// [`run_and_keep`](crate::Once::run_and_keep).
    pub fn keep_result(mut self) -> Self {
        self.keeps_result = true;
        self
    }

    /// Where the tool's structured result has the other system's id: a name or a dotted path.
    /// The default is `id`.
    pub fn id_at(mut self, path: impl Into<String>) -> Self {
        self.id_path = Some(path.into());
        self
    }

    /// As [`once`](Self::once), with [`Once::settle_after`](crate::Once::settle_after). `look_up` gets
    /// the scope and the arguments of the call.
    pub fn settle_after<F, E: Display>(
        mut self,
        grace: Duration,
        look_up: impl Fn(String, Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<String>, E>> + Send + 'static,
    {
        let boxed = move |scope, arguments| -> Found {
            let found = look_up(scope, arguments);
            Box::pin(async { found.await.map_err(|error| format!("{error:#}")) })
        };
        self.settle = Some((grace, Arc::new(boxed)));
        self
    }

    /// As [`Once::look_first`](crate::Once::look_first).
    pub fn look_first(mut self, looks_first: bool) -> Self {
        self.skips_first_look = !looks_first;
        self
    }

    pub(super) fn is_at_most_once(&self) -> bool {
        !self.is_repeatable
            && (self.is_once || self.settle.is_some() || !self.identifying.is_empty())
    }

    /// Adds the id that the JSON of `result` has, if the call is done and its ending has none.
    pub(crate) fn with_id(
        &self,
        ending: Ending,
        result: impl FnOnce() -> Option<String>,
    ) -> Ending {
        if !ending.effect().is_done() || ending.external_id().is_some() {
            return ending;
        }
        let (result, path) =
            (result().unwrap_or_default(), self.id_path.as_deref().unwrap_or("id"));
        let Some(id) = json::member(&result, path) else { return ending };
        match json::unquoted(id) {
            Some(text) => ending.with_id(text),
            None if json::Decimal::parse(id).is_some() => ending.with_id(id),
            None => ending,
        }
    }
}

impl fmt::Debug for ToolRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolRules")
            .field("identified_by", &self.identifying)
            .field("once", &self.is_at_most_once())
            .field("repeatable", &self.is_repeatable)
            .field("keep_result", &self.keeps_result)
            .finish_non_exhaustive()
    }
}
