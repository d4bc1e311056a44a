//! What is known of a call while its span is open.

mod ending;
mod members;
mod pool;
mod values;

use std::time::{Instant, SystemTime};

pub(super) use pool::{SharedCall, recycle, take};

use self::ending::Unwinding;
use self::members::Members;
use crate::Record;
use crate::journal::Ticket;
use crate::record::{Ids, Micros, Slot};

/// An open tool call. A span that only has a `run_id` or `node` to pass on uses one too.
pub(super) struct Call {
    pub(super) record: Record,
    /// The record as last encoded.
    pub(super) line: String,
    /// Its place in each journal.
    pub(super) tickets: Vec<Ticket>,
    pub(super) unwinding: Unwinding,
    pub(super) has_ancestors: bool,
    /// The layer's count of late values when the call opened.
    pub(super) late_values: u64,
    arguments: Members,
    fields: Members,
    opened: Option<Instant>,
    /// The last exit or record since an outcome was recorded.
    settled: Option<Instant>,
    own_outcome: bool,
    error_from: ErrorFrom,
    read_only: bool,
    /// Whether `run_id` and `node` were taken from an ancestor.
    inherited: [bool; 2],
}

/// Where the error's text came from. A later one is better and is not replaced by an earlier.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum ErrorFrom {
    #[default]
    Nowhere,
    Type,
    Event,
    Field,
}

const INHERITED: [Slot; 2] = [Slot::RunId, Slot::Node];

impl Call {
    fn new(record: Record, line: String, tickets: Vec<Ticket>) -> Self {
        Self {
            record,
            line,
            tickets,
            unwinding: Unwinding::default(),
            has_ancestors: false,
            late_values: 0,
            arguments: Members::default(),
            fields: Members::default(),
            opened: None,
            settled: None,
            own_outcome: false,
            error_from: ErrorFrom::Nowhere,
            read_only: false,
            inherited: [false; 2],
        }
    }

    pub(super) fn begin(&mut self, ids: &Ids) {
        self.opened = Some(Instant::now());
        self.record.started_at = Micros::from_system_time(SystemTime::now());
        self.record.slots.write(Slot::RecordId, |out| ids.write_next(out));
    }

    pub(super) fn is_tool_call(&self) -> bool {
        self.opened.is_some()
    }

    /// Notes that the call was still at work, which counts once it has an outcome.
    pub(super) fn touch(&mut self) {
        if self.record.slots.has(Slot::Outcome) {
            self.settled = Some(Instant::now());
        }
    }

    /// Takes what this call lacks from an ancestor: its own values, and if it `is_up_to_date` those
    /// that it inherited. The nearest ancestor comes first.
    pub(super) fn inherit(&mut self, ancestor: &Self, is_up_to_date: bool) {
        let slots = &mut self.record.slots;
        for (index, slot) in INHERITED.into_iter().enumerate() {
            if let Some(text) = ancestor.record.slots.get(slot)
                && !slots.has(slot)
                && (is_up_to_date || !ancestor.inherited[index])
            {
                slots.set(slot, text);
                self.inherited[index] = true;
            }
        }
        for (own, theirs) in [(Slot::ParentId, Slot::RecordId), (Slot::TraceId, Slot::TraceId)] {
            if let Some(id) = ancestor.record.slots.get(theirs)
                && !slots.has(own)
            {
                slots.set(own, id);
            }
        }
    }
}
