//! The host's cancellations. A cancelled server never answers, though it often finishes, so one that
//! is due to a timeout is held back, and the retry gets the result.

use std::sync::atomic::Ordering::Relaxed;

use super::Session;
use super::call::{Call, Stage};
use super::requests::Topic;
use crate::command::proxy::audit::NoResult;
use crate::command::proxy::wire::{Id, Message, Place};

impl Session {
    pub(super) fn take_cancellation(&self, message: &Message<'_>, place: Place) {
        let (params, mut requests) = (message.params(), self.requests.borrow_mut());
        let id = params.json("requestId");
        let Some((id, request)) = id.zip(id.and_then(|id| requests.cancel(&Id::of(id)))) else {
            return place.fill(message.bytes.to_vec());
        };
        let cancellation = message.with_id(id, request.stand_in.as_deref());
        let Topic::Call(call) = &request.topic else { return place.fill(cancellation) };
        call.host.has_given_up.store(true, Relaxed);

        let reason = params.text("reason").unwrap_or_default().to_lowercase();
        let is_timeout = reason.contains("timed out") || reason.contains("timeout");
        if call.is_at(&Stage::Unsent) {
            // Whoever stops a retry means the call that it waits for.
            if !is_timeout {
                self.pass_on_held(|held| held.asked.is_same(&call.asked), &NoResult::cancelled());
            }
        } else if !is_timeout {
            place.fill(cancellation);
            call.end(Err(NoResult::cancelled()), None);
        } else if let Some(wait) = self.audit.wait_after_timeout(&call.asked) {
            call.cancellation.set(Some(cancellation));
            call.go_on(Stage::AtServer, Some((wait, NoResult::timeout())));
        } else {
            place.fill(cancellation);
            call.end(Err(NoResult::timeout()), None);
        }
    }

    /// A repeatable tool's retry is made, and the write that timed out must not land after it.
    pub(super) fn give_way_to(&self, call: &Call) {
        let tool = &call.asked.tool;
        if tool.is_repeatable {
            self.pass_on_held(|held| held.asked.tool.name == tool.name, &NoResult::timeout());
        }
    }

    fn pass_on_held(&self, is_meant: impl Fn(&Call) -> bool, ending: &NoResult) {
        for call in self.calls.borrow().iter().filter(|call| call.has_given_up() && is_meant(call))
        {
            if let Some(cancellation) = call.cancellation.take() {
                self.to_server.send(cancellation);
                call.end(Err(ending.clone()), None);
            }
        }
    }
}
