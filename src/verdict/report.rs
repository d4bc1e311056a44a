use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashMap;

use super::bounds::Judged;
use super::rows::{Row, Store};
use super::{Action, Gap};

/// Every action with its verdict, and what was noticed about the records as a whole.
pub struct Report {
    pub(super) store: Store,
    pub(super) rows: Vec<Row>,
    /// The rows, action by action.
    pub(super) order: Vec<u32>,
    pub(super) actions: Vec<Judged>,
    /// Ids that only an export knew, by [`Judged::start`].
    pub(super) exported_ids: HashMap<u32, Vec<String>>,
    pub(super) gaps: Vec<Gap>,
    pub(super) unmapped_outcomes: BTreeMap<String, u64>,
    pub(super) records: u64,
    pub(super) copies: u64,
}

impl Report {
    /// The actions, in the order in which they began.
    pub fn actions(
        &self,
    ) -> impl ExactSizeIterator<Item = Action<'_>> + DoubleEndedIterator + Clone {
        self.actions.iter().map(|judged| Action { report: self, judged })
    }

    /// Keeps only some actions. Each was judged on all its records, and against all the others.
    pub fn retain(&mut self, mut keep: impl FnMut(Action<'_>) -> bool) {
        let mut actions = std::mem::take(&mut self.actions);
        actions.retain(|judged| keep(Action { report: self, judged }));
        self.actions = actions;
    }

    /// How many records were judged, copies apart.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many records were dropped because another had their `record_id`.
    pub fn copies(&self) -> u64 {
        self.copies
    }

    /// The calls that began and have no record. Any of them may have acted.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// The outcomes that count as unknown only because no vocabulary has them, and how often each
    /// occurs.
    pub fn unmapped_outcomes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.unmapped_outcomes.iter().map(|(outcome, count)| (outcome.as_str(), *count))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.actions()).finish()
    }
}
