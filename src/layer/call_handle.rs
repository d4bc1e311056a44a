//! Asks about a call, and says things of it, from outside its span.

use std::path::Path;

use super::Tracker;
use super::call::{SharedCall, Stop, Turn};
use super::fields::{Role, Value};
use crate::faults::unwind::lock;
use crate::record::Slot;
use crate::{Effect, Ending, Record};

/// A tool call whose span is open.
pub(crate) struct CallHandle<'a> {
    pub(super) tracker: &'a Tracker,
    pub(super) call: SharedCall,
}

/// What an `Attempts` says of a call beyond the fields that its span declares.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// The arguments that make a call the same, sorted. With none, all do.
    pub(crate) identifying: Vec<String>,
    /// They are redacted and cut like any others.
    pub(crate) fields: Vec<(&'static str, String)>,
    /// The model's and the trace's.
    pub(crate) ids: Vec<(Slot, String)>,
}

impl CallHandle<'_> {
    pub(crate) fn add_extras(&self, extras: &Extras) {
        let (mut call, policy) = (lock(&self.call), &self.tracker.policy);
        for &(name, ref text) in &extras.fields {
            let role =
                if policy.inherits(name) { Role::Inherited(name) } else { Role::Field(name) };
            call.set(role, Value::Text(text), policy);
        }
        for (slot, id) in &extras.ids {
            call.record.slots.set(*slot, id);
        }
        call.marks.get_or_insert_default().identifying.clone_from(&extras.identifying);
        self.tracker.track(call);
    }

    /// Holds back an untouched call of `tool`, so that only one caller gets it.
    pub(crate) fn take_over(&self, tool: &str) -> bool {
        let mut call = lock(&self.call);
        let is_free = call.is_untouched() && call.record.tool() == Some(tool);
        call.is_held_back |= is_free;
        is_free
    }

    /// Holds it back with this number. With none it cannot be released.
    pub(crate) fn hold_back_as(&self, attempt: Option<u64>) {
        let mut call = lock(&self.call);
        (call.record.attempt, call.is_held_back) = (attempt, true);
    }

    /// Sets a member of `fields` that is neither redacted nor cut. An empty text takes it away.
    pub(crate) fn mark(&self, name: &'static str, text: &str) {
        lock(&self.call).marks.get_or_insert_default().set(name, text);
    }

    /// Gives a call that will not be released its id, its start and this number.
    pub(crate) fn begin_unmade(&self, attempt: Option<u64>) {
        let mut call = lock(&self.call);
        call.begin_unless_begun(&self.tracker.delivery.ids);
        call.record.attempt = attempt;
    }

    /// Tells the journals of a call that was held back, and fixes which action it is.
    pub(crate) fn release(&self) {
        let mut call = lock(&self.call);
        if call.is_open() && call.record.attempt.is_some() {
            call.begin_unless_begun(&self.tracker.delivery.ids);
            (call.is_held_back, call.is_fixed) = (false, true);
            self.tracker.track(call);
        }
    }

    /// Whether the journal in `dir` has the call as it is now. It then keeps it whatever happens.
    pub(crate) fn pin_in_journal(&self, dir: &Path) -> bool {
        let mut call = lock(&self.call);
        let ticket = self.tracker.journal_in(dir).and_then(|place| call.tickets.get_mut(place));
        ticket.is_some_and(|ticket| ticket.pin())
    }

    /// Says how its run stopped, and writes no record yet.
    pub(crate) fn say(&self, stop: Stop<'_>) {
        let mut call = lock(&self.call);
        call.say(Turn::Own, stop, &self.tracker.policy);
        call.touch();
    }

    /// The record that was written or, until then, the one that stands if its process dies.
    pub(crate) fn record(&self) -> Record {
        let mut call = lock(&self.call);
        match &call.written {
            Some(record) => Record::clone(record),
            None => call.record_so_far(&self.tracker.policy),
        }
    }

    /// The ending that was given within it, if that says that nothing was done.
    pub(crate) fn ending_if_it_did_nothing(&self) -> Option<Ending> {
        let call = lock(&self.call);
        call.has_said_it_did_nothing().then(|| Ending::recorded(&call.record, Effect::None))
    }

    /// Whether its record would hide some of this JSON, if it held it.
    pub(crate) fn would_hide_some_of(&self, json: &str) -> bool {
        // With the call's own values, since a mention of one gets a pseudonym too.
        let (mut record, policy) = (lock(&self.call).record.clone(), &self.tracker.policy);
        record.slots.write_json(Slot::Fields, |out| policy.secrets.write_json_or_string(out, json));
        policy.apply_pseudonyms(&mut record);
        record.fields().unwrap_or("null") != json
    }
}
