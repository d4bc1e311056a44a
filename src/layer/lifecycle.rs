//! A call from its opening to its record.
//!
//! The service's code (a `Debug` impl, a sink, the error handler) never runs under a lock that
//! another span could want.

use std::sync::MutexGuard;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::panicking;

use tracing::field::Visit;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata};

use super::AuditLayer;
use super::call::{self, Call, SharedCall};
use super::delivery::reentry;
use super::fields::{Key, Plan, Role, Value, Visitor};
use super::table::Tracked;
use crate::record::Slot;
use crate::unwind::lock;
use crate::{Error, ErrorKind};

pub(super) type Ancestors<'a> = &'a mut dyn Iterator<Item = Id>;

impl AuditLayer {
    pub(super) fn open_call(
        &self,
        id: &Id,
        plan: &Plan,
        attributes: &Attributes<'_>,
        ancestors: Ancestors<'_>,
    ) {
        if !self.delivery.admit() {
            return;
        }
        if let Some(hidden) = self.hidden.check_level() {
            self.report(&hidden);
        }
        let metadata = attributes.metadata();
        let shared = call::take();
        // Nothing else can reach the call until it is in the table.
        let mut call = lock(&shared);
        call.begin(self.delivery.ids());
        if let Some(tool) = plan.tool {
            call.record.slots.set(Slot::Tool, tool);
        }
        let set = |role, value: Value<'_>| call.set(role, value, &self.policy);
        self.visit(metadata, plan, |visitor| attributes.record(visitor), set);
        call.touch();
        self.inherit(&mut call, ancestors);
        if call.lacks_span_id() && self.is_settled(&call) {
            call = self.with_trace_ids(id, &shared, call);
        }
        self.track(call);
        self.table.insert(id, Tracked { metadata, call: shared });
    }

    pub(super) fn open_scope(&self, id: &Id, plan: &Plan, attributes: &Attributes<'_>) {
        let tracked = Tracked { metadata: attributes.metadata(), call: call::take() };
        self.visit_shared(&tracked, plan, |visitor| attributes.record(visitor));
        self.table.insert(id, tracked);
    }

    pub(super) fn record(&self, id: &Id, values: &Record<'_>) {
        let Some(tracked) = self.table.get(id) else { return };
        let plan = self.callsites.plan(tracked.metadata, &self.policy);
        self.visit_shared(&tracked, plan, |visitor| values.record(visitor));
        self.changed(id, &tracked.call);
    }

    pub(super) fn record_error(&self, id: &Id, plan: &Plan, event: &Event<'_>) {
        if let Some(tracked) = self.tool_call(id) {
            self.visit_shared(&tracked, plan, |visitor| event.record(visitor));
            self.changed(id, &tracked.call);
        }
    }

    pub(super) fn set_if_tool_call(&self, id: &Id, key: Key, text: &str) -> bool {
        let Some(tracked) = self.tool_call(id) else { return false };
        lock(&tracked.call).set(Role::Key(key), Value::Text(text), &self.policy);
        self.changed(id, &tracked.call);
        true
    }

    pub(super) fn enter_while_unwinding(&self, id: &Id) {
        if let Some(tracked) = self.table.get(id) {
            lock(&tracked.call).unwinding.enter();
        }
    }

    pub(super) fn exit(&self, id: &Id) {
        let Some(tracked) = self.table.get(id) else { return };
        let mut call = lock(&tracked.call);
        if panicking() {
            call.unwinding.exit();
        }
        call.touch();
        if call.lacks_span_id() {
            call = self.with_trace_ids(id, &tracked.call, call);
            if !call.lacks_span_id() {
                self.track(call);
            }
        }
    }

    pub(super) fn close(&self, id: &Id, ancestors: Ancestors<'_>) {
        let Some(Tracked { metadata, call: shared }) = self.table.remove(id) else { return };
        let mut call = lock(&shared);
        if call.lacks_span_id() {
            call = self.with_trace_ids(id, &shared, call);
        }
        if call.is_tool_call() {
            if panicking() {
                call.unwinding.close();
            }
            if call.may_inherit_more() {
                self.inherit(&mut call, ancestors);
            }
            let said_nothing = !call.has_outcome();
            call.finish(&self.policy);
            let Call { record, line, tickets, .. } = &mut *call;
            self.delivery.deliver(record, line, tickets);
            if said_nothing {
                self.warn_if_it_takes_no_outcome(metadata);
            }
        }
        drop(call);
        call::recycle(shared);
    }

    fn tool_call(&self, id: &Id) -> Option<Tracked> {
        self.table.get(id).filter(|tracked| lock(&tracked.call).is_tool_call())
    }

    fn changed(&self, id: &Id, shared: &SharedCall) {
        let mut call = lock(shared);
        if call.has_outcome() && call.lacks_span_id() {
            call = self.with_trace_ids(id, shared, call);
        }
        call.touch();
        self.track(call);
    }

    /// Brings the journals up to date with an open call, and lets go of it.
    #[inline]
    fn track(&self, call: MutexGuard<'_, Call>) {
        if self.delivery.tracks_open_calls() && call.is_tool_call() {
            self.track_in_journals(call);
        }
    }

    #[inline(never)]
    fn track_in_journals(&self, mut call: MutexGuard<'_, Call>) {
        call.encode_interrupted(&self.policy);
        let Call { line, tickets, .. } = &mut *call;
        let tracked = self.delivery.track(tickets, line);
        drop(call);
        tracked.unwrap_or_else(|error| self.report(&error));
    }

    fn inherit(&self, call: &mut Call, ancestors: Ancestors<'_>) {
        for id in ancestors {
            call.has_ancestors = true;
            self.inherit_trace_id(call, &id);
            if let Some(ancestor) = self.table.get(&id) {
                call.inherit(&lock(&ancestor.call));
            }
        }
    }

    fn visit_shared(&self, tracked: &Tracked, plan: &Plan, record: impl FnOnce(&mut dyn Visit)) {
        let set = |role, value: Value<'_>| lock(&tracked.call).set(role, value, &self.policy);
        self.visit(tracked.metadata, plan, record, set);
    }

    fn visit(
        &self,
        metadata: &Metadata<'_>,
        plan: &Plan,
        record: impl FnOnce(&mut dyn Visit),
        set: impl FnMut(Role, Value<'_>),
    ) {
        let mut visitor = Visitor::new(plan, set);
        record(&mut visitor);
        if let Some((field, why)) = visitor.failed {
            let message =
                format!("`{field}` of {} is left out of its record: {why}", place(metadata));
            self.report(&Error::new(ErrorKind::Value, message));
        }
    }

    #[cold]
    fn warn_if_it_takes_no_outcome(&self, metadata: &'static Metadata<'static>) {
        if self.callsites.plan(metadata, &self.policy).warn_of_no_outcome.swap(false, Relaxed) {
            let message = format!(
                "{} cannot take an outcome, since tracing ignores fields that were not declared. \
                 Call `ToolCall::current().outcome(…)` inside it or, if the span is yours, declare \
                 `outcome = tracing::field::Empty`",
                place(metadata)
            );
            reentry::guard(|| self.report(&Error::new(ErrorKind::Setup, message)));
        }
    }

    #[cold]
    pub(crate) fn say_no_enclosing_call(&self) {
        let message = "`ToolCall` was used outside any tool call, so what it was given is not \
                       recorded. A filter may hide the call's span, or a spawned task may not be \
                       instrumented with it";
        self.report(&Error::new(ErrorKind::Value, message));
    }

    pub(crate) fn report(&self, error: &Error) {
        self.delivery.reporter().report(error);
    }
}

fn place(metadata: &Metadata<'_>) -> String {
    match metadata.file().zip(metadata.line()) {
        Some((file, line)) => format!("the span `{}` at {file}:{line}", metadata.name()),
        None => format!("the span `{}` in {}", metadata.name(), metadata.target()),
    }
}
