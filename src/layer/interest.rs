//! Asks for the callsites that the layer needs, without changing what any other layer sees.
//!
//! tracing asks each layer once whether it wants a callsite. If a plain layer says "never", that
//! silences the other layers too, and if it says "always", that turns on callsites which their own
//! filters had turned off. The answer of a per-layer filter has neither effect, so the layer gives
//! its answers through one.
//!
//! The layer's own hooks are not behind that filter. It would hide the parent spans that `run_id`
//! comes from, and would lose a span after a rejected `log_enabled!`.

use std::any::TypeId;
use std::cell::Cell;

use tracing::subscriber::Interest;
use tracing::{Dispatch, Metadata, Subscriber};
use tracing_subscriber::filter::Filtered;
use tracing_subscriber::layer::{Context, Filter, Identity};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

use super::internals::{filter_marker, has_per_layer_filter};

thread_local! {
    static POLLING_OTHERS: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_polling_others() -> bool {
    POLLING_OTHERS.get()
}

pub(super) struct Interests {
    /// Whether the layer acts as a per-layer filter. Unknown until it joins a subscriber.
    acts_as_filter: Option<bool>,
    wanted: Filtered<Identity, FixedInterest, Registry>,
    unwanted: Filtered<Identity, FixedInterest, Registry>,
}

struct FixedInterest(Interest);

impl Filter<Registry> for FixedInterest {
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
            acts_as_filter: None,
            // Not "always", which skips the call that clears a sibling filter's stale answer.
            wanted: Identity::new().with_filter(FixedInterest(Interest::sometimes())),
            unwanted: Identity::new().with_filter(FixedInterest(Interest::never())),
        }
    }
}

impl Interests {
    /// Over an unfiltered layer, all that no global filter rejects is on already, and a filter would
    /// only cost time. Some such subscribers, `fmt().finish()` for one, panic if asked for a filter.
    pub(super) fn join<S: Subscriber + for<'a> LookupSpan<'a>>(&mut self, subscriber: &mut S) {
        let is_bare = TypeId::of::<S>() == TypeId::of::<Registry>();
        if is_bare {
            subscriber.register_filter();
        }
        self.acts_as_filter = Some(is_bare || has_per_layer_filter(subscriber));
    }

    pub(super) fn register(&self, metadata: &'static Metadata<'static>, wanted: bool) -> Interest {
        match self.acts_as_filter {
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
        let may_reject =
            self.acts_as_filter == Some(true) && !all.register_callsite(span).is_always();
        POLLING_OTHERS.set(false);
        may_reject
    }

    /// Answers tracing-subscriber's question of whether this is a per-layer filter.
    pub(super) fn filter_marker(&self, id: TypeId) -> Option<*const ()> {
        (self.acts_as_filter != Some(false)).then(|| filter_marker(&self.wanted, id))?
    }
}
