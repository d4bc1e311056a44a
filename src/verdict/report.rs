use std::collections::BTreeMap;
use std::fmt;
use std::time::SystemTime;

use foldhash::HashMap;
use wildmatch::WildMatch;

use super::action::in_order;
use super::bounds::Judged;
use super::reconcile::Exported;
use super::resolution::Book;
use super::rows::{Row, Store};
use super::{Action, Damage, Gap, Reconciliation, Unmatched};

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
    /// The actions, in the order in which they began.
    pub fn actions(
        &self,
    ) -> impl ExactSizeIterator<Item = Action<'_>> + DoubleEndedIterator + Clone {
        self.actions.iter().map(|judged| Action { report: self, judged })
    }

    pub(crate) fn action_at(&self, place: usize) -> Action<'_> {
        Action { report: self, judged: &self.actions[place] }
    }

    /// For a report on only some of the records, whose own gaps mean nothing.
    pub(crate) fn with_gaps(self, gaps: Vec<Gap>) -> Self {
        Self { gaps, ..self }
    }

    /// Keeps only some actions. Each was judged on all its records, and against all the others.
    pub fn retain(&mut self, mut keep: impl FnMut(Action<'_>) -> bool) {
        let mut actions = std::mem::take(&mut self.actions);
        actions.retain(|judged| keep(Action { report: self, judged }));
        self.actions = actions;
    }

    /// The actions of these tools, with `*` and `?` as wildcards. No name at all means every tool.
    pub fn actions_of<T: AsRef<str>>(
        &self,
        tools: &[T],
    ) -> impl Iterator<Item = Action<'_>> + use<'_, T> {
        let is_selected = of_tools(tools);
        self.actions().filter(move |&action| is_selected(action))
    }

    /// Keeps only the [actions of these tools](Self::actions_of).
    pub fn retain_tools(&mut self, tools: &[impl AsRef<str>]) {
        if !tools.is_empty() {
            self.retain(of_tools(tools));
        }
    }

    /// Keeps only the actions and the gaps that may lie between these times.
    pub fn retain_between(&mut self, since: Option<SystemTime>, until: Option<SystemTime>) {
        if since.or(until).is_some() {
            self.retain(|action| action.overlaps(since, until));
            self.gaps.retain(|gap| {
                let (start, end) = gap.between().map(|between| between.into_inner()).unzip();
                in_order(since, end) && in_order(start, until)
            });
        }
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

pub(super) fn of_tools<T: AsRef<str>>(tools: &[T]) -> impl Fn(Action<'_>) -> bool + use<T> {
    let globs: Vec<_> = tools.iter().map(|glob| WildMatch::new(glob.as_ref())).collect();
    move |action| {
        globs.is_empty() || globs.iter().any(|glob| glob.matches(action.tool().unwrap_or_default()))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.actions()).finish()
    }
}
