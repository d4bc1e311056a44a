//! What a claim or a look-up answers, and what it tells of the earlier calls.

use std::fmt;
use std::sync::Arc;

use tracing::Span;

use crate::verdict::{Action, Report};

/// The answer of [`History::claim`](super::History::claim). Only `Go` allows a call.
#[derive(Debug)]
#[must_use = "a `Go` that is dropped is a call that may have acted"]
pub enum Claim {
    /// Make the call in this span, which is open and in the journal already:
    /// [`ToolCall::of(&span).run(…)`](crate::ToolCall::run). To try again, claim again.
    Go(Span),
    /// It has been done. A `replayed` record says that you asked.
    Done(Earlier),
    /// A call with this key is open, in this process or another that is running.
    Busy(Earlier),
    /// An earlier call may have acted. Look in the other system, and
    /// [`resolve`](super::History::resolve) it.
    InDoubt(Earlier),
    /// This key was used with other arguments.
    Conflict(Earlier),
}

/// The answer of [`History::look_up`](super::History::look_up).
#[derive(Debug)]
#[non_exhaustive]
pub enum Seen {
    /// The journal has no call with this key. That is not to say that there was none: it may have
    /// been made on another host, or before what retention keeps.
    NotSeen,
    /// Every call that the journal has certainly did nothing.
    DidNothing(Earlier),
    /// See [`Claim::Done`].
    Done(Earlier),
    /// See [`Claim::Busy`].
    Busy(Earlier),
    /// See [`Claim::InDoubt`].
    InDoubt(Earlier),
    /// See [`Claim::Conflict`].
    Conflict(Earlier),
}

/// The calls that a journal had of an action, when it was asked.
#[derive(Clone)]
pub struct Earlier {
    pub(super) report: Arc<Report>,
    pub(super) place: usize,
}

impl Earlier {
    /// The other system's ids for what is known to have been done, sorted.
    pub fn external_ids(&self) -> Vec<&str> {
        let mut ids: Vec<_> = self.action().done_ids().collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// The calls and their verdict, as a report on the journal would give them.
    pub fn action(&self) -> Action<'_> {
        self.report.action_at(self.place)
    }
}

impl fmt::Debug for Earlier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Earlier").field(&self.action()).finish()
    }
}
