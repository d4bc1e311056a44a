//! Judges a few records that bear on each other, for a claim on either store and for an alarm.
//!
//! [`links`](super::links) says which records those are. They go through the same ledger as a whole
//! report's, so the answers cannot differ. Nothing here reads a file or a clock.

mod arguments;
mod claim;
mod forgetting;
mod name;

pub(crate) use claim::{Question, Ruling};
pub(crate) use name::ActionName;

use super::{Damage, Ledger, Report, Resolution, Rules};
use crate::Record;

#[derive(Clone, Default)]
pub(crate) struct Case {
    /// Each with whether its call is still open.
    pub(crate) records: Vec<(Record, bool)>,
    pub(crate) resolutions: Vec<Resolution>,
    pub(crate) damage: Vec<Damage>,
}

impl Case {
    pub(crate) fn is_empty(&self) -> bool {
        self.records.is_empty() && self.resolutions.is_empty() && self.damage.is_empty()
    }

    /// Holes between a few records' ids mean nothing, so the report has no gaps.
    pub(crate) fn judge(&self, rules: &Rules) -> Report {
        self.ledger(rules).judge().with_gaps(Vec::new())
    }

    fn ledger(&self, rules: &Rules) -> Ledger {
        let mut ledger = Ledger::keeping_records(rules.clone());
        for (record, is_open) in &self.records {
            if *is_open { ledger.add_open(record) } else { ledger.add(record) }
        }
        self.resolutions.iter().for_each(|resolution| ledger.add_resolution(resolution.clone()));
        self.damage.iter().for_each(|damage| ledger.add_damage(damage.clone()));
        ledger
    }
}
