//! Finds a subscriber's audit layers, and the tool call around a span, from a `Dispatch`.
//!
//! `ToolCall`, `Attempts` and claims run outside the layer's hooks, so tracing gives them no
//! `Context` to look in.

use tracing::{Dispatch, Id, Subscriber};
use tracing_subscriber::registry::{LookupSpan, SpanData};

use super::table::Tracked;
use super::{AuditLayer, Stack};

impl Stack {
    pub(super) fn of<S: Subscriber + for<'a> LookupSpan<'a>>(subscriber: &S) -> Self {
        fn layer_in(subscriber: &dyn Subscriber) -> Option<&AuditLayer> {
            subscriber.downcast_ref()
        }
        Self {
            parent_of: |dispatch, id| {
                dispatch.downcast_ref::<S>()?.span_data(id)?.parent().cloned()
            },
            beneath: layer_in(subscriber)
                .is_some()
                .then_some(|dispatch| layer_in(dispatch.downcast_ref::<S>()?)),
        }
    }
}

impl AuditLayer {
    /// Every audit layer of a subscriber.
    pub(crate) fn all_in(dispatch: &Dispatch) -> impl Iterator<Item = &Self> {
        std::iter::successors(dispatch.downcast_ref::<Self>(), |layer| {
            layer.stack.as_ref()?.beneath?(dispatch)
        })
    }

    pub(super) fn dispatch(&self) -> Option<Dispatch> {
        self.delivery.hidden().dispatch()
    }

    pub(super) fn parent_of(&self, dispatch: &Dispatch, id: &Id) -> Option<Id> {
        (self.stack.as_ref()?.parent_of)(dispatch, id)
    }

    /// The tool call that the span `id` is, or is nearest inside.
    #[inline]
    pub(super) fn nearest_call(&self, dispatch: &Dispatch, id: &Id) -> Option<(Id, Tracked)> {
        let mut id = id.clone();
        loop {
            match self.tool_call(&id) {
                Some(tracked) => return Some((id, tracked)),
                None => id = self.parent_of(dispatch, &id)?,
            }
        }
    }
}
