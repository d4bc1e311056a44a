//! Completes a call's record: the outcome if the call gave none, the effect, the duration, the
//! pseudonyms and the size limit.

use std::time::Instant;

use super::marks::{Late, Marks};
use super::{Call, ErrorFrom};
use crate::layer::fields::Policy;
use crate::record::{Slot, outcomes};
use crate::{Effect, Record};

impl Call {
    pub(crate) fn has_outcome(&self) -> bool {
        self.record.slots.has(Slot::Outcome)
    }

    /// Whether it is over as it opens, which a placeholder such as "pending" does not say.
    pub(crate) fn is_settled(&self, policy: &Policy) -> bool {
        self.record.outcome().is_some_and(|outcome| policy.vocabulary.get(outcome).is_some())
    }

    /// Makes `record` and `line` final.
    pub(crate) fn finish(&mut self, policy: &Policy) {
        let record = std::mem::replace(&mut self.record, Record::empty());
        self.record = self.finished(record, policy);
    }

    /// Makes `line` final and gives its record, for a call that others can still reach.
    pub(crate) fn finish_a_copy(&mut self, policy: &Policy) -> Record {
        self.finished(self.record.clone(), policy)
    }

    #[inline(always)]
    fn finished(&mut self, mut record: Record, policy: &Policy) -> Record {
        let mut line = std::mem::take(&mut self.line);
        let settled = self.settled.filter(|_| record.slots.has(Slot::Outcome));
        let cut_short = self.unwinding.panicked.then_some(outcomes::PANICKED);
        let ended = settled.unwrap_or_else(Instant::now);
        self.complete(&mut record, &mut line, Some(ended), cut_short, policy);
        self.line = line;
        record
    }

    /// Gives the record that should stand if the process died now, and encodes it into `line`. It
    /// works on a copy, so that a call ends the same with a journal as without.
    pub(crate) fn record_so_far(&mut self, policy: &Policy) -> Record {
        let (mut record, mut line) = (self.record.clone(), std::mem::take(&mut self.line));
        let ended = self.settled.filter(|_| self.has_outcome());
        self.complete(&mut record, &mut line, ended, Some(outcomes::INTERRUPTED), policy);
        self.line = line;
        record
    }

    /// Adds to the values that were recorded all that follows from them, and encodes the result.
    /// `cut_short` is the word for a panic or a kill, if one ended the call.
    fn complete(
        &self,
        record: &mut Record,
        line: &mut String,
        ended: Option<Instant>,
        cut_short: Option<&str>,
        policy: &Policy,
    ) {
        let said = self.settle_outcome(record, cut_short, policy);
        let tool = record.tool().unwrap_or_default();
        let read_only = self.read_only || policy.is_read_only(tool);
        self.gather_members(&mut record.slots, read_only);
        let no_marks = Marks::default();
        let marks = self.marks.as_deref().unwrap_or(&no_marks);
        let digest =
            policy.pseudonyms.as_ref().and_then(|_| marks.digest_of_arguments(record, policy));
        let is_rewritten = policy.apply_pseudonyms(record);
        record.effect =
            Some(if read_only { Effect::None } else { said.unwrap_or(Effect::Unknown) });
        record.duration_ms = self.opened.zip(ended).map(|(opened, ended)| {
            let duration = ended.saturating_duration_since(opened);
            duration.as_secs() * 1000 + u64::from(duration.subsec_millis())
        });

        let unfinished = cut_short.filter(|_| said != Some(Effect::Unknown));
        let unfinished = unfinished.filter(|how| record.mark_unfinished(how));
        record.encode(line);
        if is_rewritten || self.marks.is_some() || line.len() >= policy.max_line_bytes {
            let late = Late { unfinished, digest, is_rewritten };
            marks.fit(record, line, late, policy);
        }
    }

    /// Settles the outcome and the error, and gives the outcome's effect if its word is known.
    fn settle_outcome(
        &self,
        record: &mut Record,
        cut_short: Option<&str>,
        policy: &Policy,
    ) -> Option<Effect> {
        if !record.slots.has(Slot::Outcome) {
            let has_error = self.error_from != ErrorFrom::Nowhere;
            let otherwise = if has_error { outcomes::ERROR } else { outcomes::UNREPORTED };
            record.slots.set(Slot::Outcome, cut_short.unwrap_or(otherwise));
        }
        let said = self.effect.or_else(|| policy.vocabulary.get(record.outcome()?));
        if self.error_from == ErrorFrom::Field && !self.own_outcome && said == Some(Effect::Acted) {
            // The tool reported an error and then returned, which its framework took for success.
            record.slots.set(Slot::Outcome, outcomes::ERROR);
            return policy.vocabulary.get(outcomes::ERROR);
        }
        if self.error_from == ErrorFrom::Event && said.is_some_and(Effect::is_done) {
            // The call succeeded, so that error was a helper's.
            record.slots.remove(Slot::Error);
        }
        if self.may_have_acted && said == Some(Effect::None) { Some(Effect::Unknown) } else { said }
    }
}
