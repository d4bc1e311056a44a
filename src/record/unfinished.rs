//! Marks the record of a call that gave an outcome, and then panicked or was killed.
//!
//! It may have gone on to try again, so an outcome that means "nothing was done" is not final.

use super::{Effect, Record, outcomes};

/// The member of `fields` that says how such a call ended. The effect alone would not do, since a
/// reader's own words stand before it.
const UNFINISHED: &str = "unfinished";

impl Record {
    /// Notes that the call ended by `how` after its outcome. Says whether that changed the record.
    pub(crate) fn mark_unfinished(&mut self, how: &str) -> bool {
        let needs_mark = self.outcome().is_some_and(|outcome| outcome != how)
            && !self.effect().is_done()
            && !self.is_read_only()
            && !self.is_unfinished();
        if needs_mark {
            self.set_mark(UNFINISHED, how);
            self.effect = Some(Effect::Unknown);
        }
        needs_mark
    }

    pub(crate) fn is_unfinished(&self) -> bool {
        self.is_unfinished_by(outcomes::PANICKED) || self.is_unfinished_by(outcomes::INTERRUPTED)
    }

    /// Whether this record only stands in for one that its process did not live to write.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.outcome() == Some(outcomes::INTERRUPTED)
            || self.is_unfinished_by(outcomes::INTERRUPTED)
    }

    fn is_unfinished_by(&self, how: &str) -> bool {
        self.mark(UNFINISHED) == Some(how)
    }
}
