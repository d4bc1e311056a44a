//! What `History::claim` needs from the layer: its journal, the form in which it would record the
//! arguments, and proof that the journal has the claimed call.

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

    /// Records of these values, one for each form in which an earlier record may have the same
    /// arguments: whole, and as a digest.
    pub(crate) fn preview(&self, values: [(Key, Option<&str>); 3]) -> Vec<Record> {
        let shared = call::take();
        let mut call = lock(&shared);
        for (key, text) in values {
            call.set(Role::Key(key), text.map_or(Value::Null, Value::Text), &self.policy);
        }
        let mut whole = call.record.clone();
        drop(call);
        call::recycle(shared);

        let Some(digest) = call::digest_of_arguments(&whole, &self.policy) else {
            return Vec::new();
        };
        self.policy.pseudonyms.iter().for_each(|pseudonyms| _ = pseudonyms.apply(&mut whole));
        let mut with_digest = whole.clone();
        with_digest.set_arguments_digest(&digest);
        vec![whole, with_digest]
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
        call.is_claimed = true;
        call.tickets.get_mut(index)?.claim().then(|| call.line.parse().ok())?
    }
}
