//! How a call ended, when it did not say.

use std::time::Instant;

use super::{Call, ErrorFrom};
use crate::layer::fields::Policy;
use crate::record::{Slot, ending};
use crate::{Effect, privacy};

/// Tells a panic in the call from one that merely dropped it.
///
/// Dropping an instrumented future enters and exits its span, so a span that is *entered* during
/// unwinding is a bystander. One that is only exited or closed then was in the panic's path.
#[derive(Default)]
pub(crate) struct Unwinding {
    entries: u32,
    bystander: bool,
    panicked: bool,
}

impl Unwinding {
    pub(crate) fn enter(&mut self) {
        self.entries = self.entries.saturating_add(1);
        self.bystander = true;
    }

    pub(crate) fn exit(&mut self) {
        match self.entries.checked_sub(1) {
            Some(entries) => self.entries = entries,
            None => self.panicked = true,
        }
    }

    pub(crate) fn close(&mut self) {
        self.panicked |= !self.bystander;
    }
}

impl Call {
    pub(crate) fn has_outcome(&self) -> bool {
        self.record.slots.has(Slot::Outcome)
    }

    /// Makes `record` and `line` final.
    pub(crate) fn finish(&mut self, policy: &Policy) {
        if !self.has_outcome() {
            self.settled = None;
            let outcome = match self.error_from {
                _ if self.unwinding.panicked => ending::PANICKED,
                ErrorFrom::Nowhere => ending::UNREPORTED,
                _ => ending::ERROR,
            };
            self.record.slots.set(Slot::Outcome, outcome);
        }
        self.encode(Some(self.settled.unwrap_or_else(Instant::now)), policy);
    }

    /// Sets `line` to the record that should stand if the process died now.
    pub(crate) fn encode_interrupted(&mut self, policy: &Policy) {
        if self.has_outcome() {
            return self.encode(self.settled, policy);
        }
        self.record.slots.set(Slot::Outcome, ending::INTERRUPTED);
        self.encode(None, policy);
        self.record.slots.remove(Slot::Outcome);
    }

    fn encode(&mut self, ended: Option<Instant>, policy: &Policy) {
        let tool = self.record.tool().unwrap_or_default();
        let read_only = self.read_only || policy.read_only.iter().any(|glob| glob.matches(tool));
        let mut said = self.record.outcome().and_then(|outcome| policy.vocabulary.get(outcome));
        if self.error_from == ErrorFrom::Field && !self.own_outcome && said == Some(Effect::Acted) {
            // The tool reported an error and then returned, which its framework took for success.
            self.record.slots.set(Slot::Outcome, ending::ERROR);
            said = policy.vocabulary.get(ending::ERROR);
        }
        if self.error_from == ErrorFrom::Event && said.is_some_and(Effect::is_done) {
            // The call succeeded, so that error was a helper's.
            self.error_from = ErrorFrom::Nowhere;
            self.record.slots.remove(Slot::Error);
        }
        // Readers need to know why the effect is `none`, or their own words would override it.
        match read_only {
            true => self.fields.set("read_only", "true".to_owned()),
            false => self.fields.remove("read_only"),
        }
        self.gather_members();
        self.record.effect =
            Some(if read_only { Effect::None } else { said.unwrap_or(Effect::Unknown) });
        self.record.duration_ms = self.opened.zip(ended).map(|(opened, ended)| {
            let duration = ended.saturating_duration_since(opened);
            duration.as_secs() * 1000 + u64::from(duration.subsec_millis())
        });
        privacy::encode_within(&mut self.record, &mut self.line, policy.max_line_bytes);
    }
}
