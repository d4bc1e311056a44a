//! Asks for the callsites that the layer needs, without changing what any other layer sees.
//!
//! A plain layer cannot: its "never" silences its siblings, and its "always" turns on every
//! callsite that their own filters had turned off. A per-layer filter can, so the layer gives its
//! answers through one. No filter stands before the layer's own hooks, since that would hide the
//! parents that `run_id` comes from, and would lose a span after a rejected `log_enabled!`.

use std::any::TypeId;
use std::cell::Cell;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use tracing::subscriber::Interest;
use tracing::{Dispatch, Metadata, Subscriber};
use tracing_subscriber::filter::Filtered;
use tracing_subscriber::layer::{Context, Filter, Identity};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

thread_local! {
    /// The address of the callsite that this thread's filters were last asked about.
    static LAST_ASKED: Cell<usize> = const { Cell::new(0) };
    static POLLING_OTHERS: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(crate) fn note_asked(metadata: &Metadata<'_>) {
    LAST_ASKED.set(std::ptr::from_ref(metadata).addr());
}

/// Per-layer filters remember one answer. If a span's field logs, they have lost the span's.
#[inline]
pub(super) fn was_asked_last(metadata: &Metadata<'_>) -> bool {
    LAST_ASKED.get() == std::ptr::from_ref(metadata).addr()
}

pub(super) fn is_polling_others() -> bool {
    POLLING_OTHERS.get()
}

pub(super) struct Interests {
    /// Whether the layer acts as a per-layer filter. Unknown until it joins a subscriber.
    votes: Option<bool>,
    wanted: Filtered<Identity, Vote, Registry>,
    unwanted: Filtered<Identity, Vote, Registry>,
}

struct Vote(Interest);

impl Filter<Registry> for Vote {
    fn enabled(&self, _: &Metadata<'_>, _: &Context<'_, Registry>) -> bool {
        true
    }

    fn callsite_enabled(&self, _: &'static Metadata<'static>) -> Interest {
        self.0.clone()
    }
}

impl Default for Interests {
    fn default() -> Self {
        Self {
            votes: None,
            // Not "always", which skips the call that clears a sibling filter's stale answer.
            wanted: Identity::new().with_filter(Vote(Interest::sometimes())),
            unwanted: Identity::new().with_filter(Vote(Interest::never())),
        }
    }
}

impl Interests {
    /// Over an unfiltered layer, all that no global filter rejects is on already, and a vote would
    /// only cost time. Some such subscribers, `fmt().finish()` for one, panic if asked for a filter.
    pub(super) fn join<S: Subscriber + for<'a> LookupSpan<'a>>(&mut self, subscriber: &mut S) {
        let is_bare = TypeId::of::<S>() == TypeId::of::<Registry>();
        if is_bare {
            subscriber.register_filter();
        }
        self.votes = Some(is_bare || has_per_layer_filter(subscriber));
    }

    pub(super) fn register(&self, metadata: &'static Metadata<'static>, wanted: bool) -> Interest {
        match self.votes {
            _ if is_polling_others() => Interest::always(),
            Some(true) if wanted => self.wanted.register_callsite(metadata),
            Some(true) => self.unwanted.register_callsite(metadata),
            _ => Interest::always(),
        }
    }

    /// Whether a callsite that the layer has turned on is one that some filter may reject.
    pub(super) fn others_may_reject(
        &self,
        all: &Dispatch,
        span: &'static Metadata<'static>,
    ) -> bool {
        POLLING_OTHERS.set(true);
        let may_reject = self.votes == Some(true) && !all.register_callsite(span).is_always();
        POLLING_OTHERS.set(false);
        may_reject
    }

    /// Answers tracing-subscriber's question of whether this is a per-layer filter.
    pub(super) fn filter_marker(&self, id: TypeId) -> Option<*const ()> {
        let asked = self.votes != Some(false) && Some(id) == filter_marker_id();
        // SAFETY: the pointer is `Filtered`'s own answer for this type, and lives as long as `self`.
        asked.then(|| unsafe { self.wanted.downcast_raw(id) })?
    }
}

fn has_per_layer_filter(subscriber: &impl Subscriber) -> bool {
    // SAFETY: the pointer is only compared with `None`.
    filter_marker_id().is_some_and(|id| unsafe { subscriber.downcast_raw(id) }.is_some())
}

/// The private type that marks a per-layer filter, learnt by being asked for it.
fn filter_marker_id() -> Option<TypeId> {
    struct Listener(Arc<OnceCell<TypeId>>);

    impl Layer<Registry> for Listener {
        unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
            self.0.get_or_init(|| id);
            None
        }
    }

    static MARKER: OnceCell<Option<TypeId>> = OnceCell::new();
    *MARKER.get_or_init(|| {
        let heard = Arc::new(OnceCell::new());
        drop(Listener(Arc::clone(&heard)).and_then(Identity::new()));
        heard.get().copied()
    })
}
