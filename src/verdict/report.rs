//! What judging gives.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::bounds::Judged;
use super::reconcile::Exported;
use super::resolution::Book;
use super::rows::{Row, Store};
use super::{Damage, Gap, Reconciliation, Unmatched};

/// Every action with its verdict, and what was noticed about the records as a whole.
pub struct Report {
    pub(super) store: Store,
    pub(super) rows: Vec<Row>,
    /// The rows from here on stand for spans.
    pub(super) first_span_row: u32,
    /// The rows, action by action.
    pub(super) order: Vec<u32>,
    pub(super) actions: Vec<Judged>,
    /// What exports added to an action, by [`Judged::start`].
    pub(super) exported: HashMap<u32, Exported>,
    pub(super) reconciliations: Vec<Reconciliation>,
    pub(super) damage: Vec<Damage>,
    pub(super) book: Book,
    pub(super) unmatched_rules: Vec<Unmatched>,
    pub(super) writers: u64,
    pub(super) alike_but_redacted: u64,
    pub(super) gaps: Vec<Gap>,
    pub(super) unmapped_outcomes: BTreeMap<String, u64>,
    pub(super) records: u64,
    pub(super) copies: u64,
}

impl Report {
    /// For a report on only some of the records, whose own gaps mean nothing.
    pub(crate) fn with_gaps(self, gaps: Vec<Gap>) -> Self {
        Self { gaps, ..self }
    }

    /// How many writers the records came from. A process with the layer is one.
    pub fn writers(&self) -> u64 {
        self.writers
    }

    /// The text that bore a record's marks and gave no record.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// The rules that applied to no record.
    pub fn unmatched_rules(&self) -> &[Unmatched] {
        &self.unmatched_rules
    }

    /// How many actions look like another and were not warned of, since a redacted value such as an
    /// address may tell them apart.
    pub fn alike_but_redacted(&self) -> u64 {
        self.alike_but_redacted
    }

    /// How many records were judged, copies apart.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many records were dropped as copies of another.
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
