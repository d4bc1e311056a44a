//! Asks for the callsites that the layer needs, without changing what any other layer sees.
//!
//! A plain layer cannot: its "never" silences its siblings, and its "always" turns on every
//! callsite that their own filters had turned off. A per-layer filter can, so the layer casts its
//! vote through one. It records unfiltered all the same, since a filter would hide the parents that
//! `run_id` comes from, and loses a span after a rejected `log_enabled!`.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use tracing::subscriber::Interest;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::filter::Filtered;
use tracing_subscriber::layer::{Context, Filter, Identity};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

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
            Some(true) if wanted => self.wanted.register_callsite(metadata),
            Some(true) => self.unwanted.register_callsite(metadata),
            _ => Interest::always(),
        }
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
    struct Listener(Arc<OnceLock<TypeId>>);

    impl Layer<Registry> for Listener {
        unsafe fn downcast_raw(&self, id: TypeId) -> Option<*const ()> {
            self.0.get_or_init(|| id);
            None
        }
    }

    static MARKER: OnceLock<Option<TypeId>> = OnceLock::new();
    *MARKER.get_or_init(|| {
        let heard = Arc::new(OnceLock::new());
        drop(Listener(Arc::clone(&heard)).and_then(Identity::new()));
        heard.get().copied()
    })
}
