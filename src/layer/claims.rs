//! What a claim has to know of the layer that records its call.

use std::path::Path;

use tracing::Id;

use super::fields::{Key, Role, Value};
use super::{AuditLayer, call};
use crate::faults::unwind::lock;
use crate::{Journal, Record};

impl AuditLayer {
    /// Its journal in this directory, with that journal's place among its own.
    pub(crate) fn journal_in(&self, dir: &Path) -> Option<(usize, &Journal)> {
        self.delivery.journals().iter().enumerate().find(|(_, journal)| journal.dir() == dir)
    }

    /// The record that it would write of these values, redacted and cut as they would be.
    pub(crate) fn preview(&self, values: [(Key, Option<&str>); 3]) -> Option<Record> {
        let shared = call::take();
        let mut call = lock(&shared);
        for (key, text) in values {
            call.set(Role::Key(key), text.map_or(Value::Null, Value::Text), &self.policy);
        }
        call.encode_interrupted(&self.policy);
        let record = call.line.parse().ok();
        drop(call);
        call::recycle(shared);
        record
    }

    /// The longest text that the size limit leaves alone, whatever else a record holds.
    pub(crate) fn longest_uncut(&self) -> usize {
        (self.policy.max_line_bytes / 32).max(crate::privacy::SHORTEST_CUT)
    }

    pub(crate) fn has_call(&self, id: &Id) -> bool {
        self.tool_call(id).is_some()
    }

    /// What the journal at `index` holds of this open call, which it then keeps whatever happens.
    pub(crate) fn hold_claimed(&self, id: &Id, index: usize) -> Option<Record> {
        let tracked = self.tool_call(id)?;
        let mut call = lock(&tracked.call);
        call.tickets.get_mut(index)?.claim().then(|| call.line.parse().ok())?
    }
}
