//! Finds the audit layers in a span's subscriber.

use tracing::{Dispatch, Id, Span};

use crate::AuditLayer;

/// Gives `each` the audit layers that have `span`. If it is disabled, they are told so.
pub(super) fn with_layers(span: &Span, mut each: impl FnMut(&AuditLayer, &Dispatch, &Id)) {
    let in_its_subscriber = span.with_subscriber(|(id, dispatch)| {
        AuditLayer::all_in(dispatch).for_each(|layer| each(layer, dispatch, id));
    });
    if in_its_subscriber.is_none() {
        let dispatch = tracing::dispatcher::get_default(Dispatch::clone);
        AuditLayer::all_in(&dispatch).for_each(AuditLayer::say_no_enclosing_call);
    }
}
