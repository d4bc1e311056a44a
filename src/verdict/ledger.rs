use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;

use foldhash::HashMap;

use super::bounds::{Judge, Judged};
use super::fingerprint::{self, Fingerprint};
use super::identity::Identity;
use super::rows::{Compact, Row, RowId, Store, Symbol, Text};
use super::wrappers::Wrappers;
use super::{Report, Rules, lookalikes, sequence};
use crate::record::{CUT_PREFIX, Micros, REDACTED, split_id};
use crate::{Effect, Record};

/// Collects records, in any order, to be judged together.
///
/// It keeps about 150 bytes of each, however large its arguments.
pub struct Ledger {
    rules: Rules,
    keep_records: bool,
    store: Store,
    rows: Vec<Row>,
    /// By row, where the rules compare only some arguments.
    some_arguments: Vec<Option<Fingerprint>>,
    /// By row. Sorting them once is quicker than a hash map of a million keys.
    identities: Vec<Identity>,
    wrappers: Wrappers,
    read_only: HashMap<Symbol, bool>,
    scratch: Vec<u8>,
}

impl Ledger {
    /// An empty ledger.
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            keep_records: false,
            store: Store::new(),
            rows: Vec::new(),
            some_arguments: Vec::new(),
            identities: Vec::new(),
            wrappers: Wrappers::default(),
            read_only: HashMap::default(),
            scratch: Vec::new(),
        }
    }

    /// An empty ledger that also keeps each record whole, for [`Call::record`](super::Call::record).
    pub fn keeping_records(rules: Rules) -> Self {
        Self { keep_records: true, ..Self::new(rules) }
    }

    /// Adds the record of a call that has ended.
    pub fn add(&mut self, record: &Record) {
        self.push(record, false);
    }

    /// Adds what is known of a call that is still open. Its final record, if added too, wins.
    pub fn add_open(&mut self, record: &Record) {
        self.push(record, true);
    }

    fn push(&mut self, record: &Record, open: bool) {
        let (tool, node, outcome) =
            self.rows.last().map(|last| (last.tool, last.node, last.outcome)).unwrap_or_default();
        let tool = self.store.intern(record.tool(), tool);
        let read_only = record.is_read_only() || self.is_declared_read_only(tool, record);
        let arguments = record.arguments().and_then(fingerprint::of_json);
        if !self.rules.same.is_empty() {
            let some =
                record.arguments().and_then(|all| fingerprint::of_members(all, &self.rules.same));
            self.some_arguments.push(some.or(arguments));
        }
        if let Some(parent) =
            record.parent_id().filter(|&parent| Some(parent) != record.record_id())
        {
            let parent = self.row_id(parent);
            self.wrappers.add_child(parent, tool, self.rows.len());
        }
        let identity = self.identity(record, arguments);
        let line = self.keep_records.then(|| record.to_string());
        let texts =
            [record.idempotency_key(), record.run_id(), record.external_id(), line.as_deref()];
        let row = Row {
            id: record.record_id().map(|id| self.row_id(id)).unwrap_or_default(),
            tool,
            node: self.store.intern(record.node(), node),
            outcome: self.store.intern(record.outcome(), outcome),
            texts: self.store.push(texts),
            arguments,
            attempt: Compact::unsigned(record.attempt),
            started_at: Compact::new(record.started_at.map(Micros::get)),
            duration_ms: Compact::unsigned(record.duration_ms),
            effect: if read_only { Effect::None } else { self.rules.vocabulary.effect_of(record) },
            open,
            read_only,
            is_cut: record.arguments().is_some_and(|arguments| arguments.contains(CUT_PREFIX)),
            stands_alone: identity.is_none(),
        };
        self.identities.push(Identity::new(identity, self.rows.len() as u32));
        self.rows.push(row);
    }

    fn is_declared_read_only(&mut self, tool: Symbol, record: &Record) -> bool {
        let globs = &self.rules.read_only;
        let matches = || globs.iter().any(|glob| glob.matches(record.tool().unwrap_or_default()));
        !globs.is_empty() && *self.read_only.entry(tool).or_insert_with(matches)
    }

    fn row_id(&mut self, id: &str) -> RowId {
        let (writer, sequence) = split_id(id).unwrap_or((id, 0));
        let likely = self.rows.last().map(|last| last.id.writer).unwrap_or_default();
        RowId {
            writer: self.store.intern(Some(writer), likely),
            sequence: NonZeroU64::new(sequence),
        }
    }

    /// What all records of one action share, if this record has it.
    fn identity(&mut self, record: &Record, arguments: Option<Fingerprint>) -> Option<u128> {
        let tool = record.tool().unwrap_or_default().as_bytes();
        if let Some(key) = record.idempotency_key() {
            return Some(fingerprint::of_parts(&mut self.scratch, &[tool, key.as_bytes()]));
        }
        // Calls that look alike may have differed in what was redacted.
        record.arguments().filter(|arguments| !arguments.contains(REDACTED))?;
        let (run, node) =
            (record.run_id()?.as_bytes(), record.node().unwrap_or_default().as_bytes());
        Some(fingerprint::of_parts(
            &mut self.scratch,
            &[tool, run, node, &arguments?.get().to_le_bytes()],
        ))
    }

    /// Gives each action its verdict.
    pub fn judge(self) -> Report {
        let Self { rules, store, rows, some_arguments, wrappers, identities, .. } = self;
        let (action_of, count) = Identity::actions(identities);
        let (mut order, gaps) = sequence::without_copies(&rows, &store);
        let records = order.len() as u64;
        order.retain(|&row| !wrappers.is_wrapper(&rows[row as usize], &rows, &store));
        let in_time = |a: u32, b: u32| in_time_order(&rows[a as usize], &rows[b as usize], &store);
        // Actions go by their first row, so a stable sort finds long sorted runs.
        order.sort_by_key(|&row| action_of[row as usize]);

        let mut judge = Judge::new(&rows, &store, &rules);
        let mut actions: Vec<Judged> = Vec::with_capacity(count);
        let mut start = 0;
        for members in order.chunk_by_mut(|&a, &b| action_of[a as usize] == action_of[b as usize]) {
            members.sort_unstable_by(|&a, &b| in_time(a, b));
            actions.push(judge.action(start, members));
            start += members.len() as u32;
        }
        drop(action_of);
        actions.sort_unstable_by(|a, b| in_time(order[a.start as usize], order[b.start as usize]));
        let compared = |row: u32| {
            some_arguments.get(row as usize).copied().unwrap_or(rows[row as usize].arguments)
        };
        lookalikes::warn(&mut actions, &order, &rows, &store, compared, rules.repeat_window);

        Report {
            records,
            copies: rows.len() as u64 - records,
            unmapped_outcomes: unmapped_outcomes(
                order.iter().map(|&row| &rows[row as usize]),
                &store,
                &rules,
            ),
            exported_ids: HashMap::default(),
            store,
            rows,
            order,
            actions,
            gaps,
        }
    }
}

/// A total order on what a report shows, so that the order of the input leaves no trace.
fn in_time_order(a: &Row, b: &Row, store: &Store) -> std::cmp::Ordering {
    let rest = |row: &Row| {
        let action = (store.symbol(row.tool), store.text(row, Text::Key));
        let place = (store.text(row, Text::RunId), store.symbol(row.node));
        let ending =
            (store.symbol(row.outcome), store.text(row, Text::ExternalId), row.duration_ms);
        let id = (store.symbol(row.id.writer), row.id.sequence);
        (action, row.attempt, place, id, ending, row.arguments, row.effect as u8)
    };
    a.started_at.cmp(&b.started_at).then_with(|| rest(a).cmp(&rest(b)))
}

fn unmapped_outcomes<'a>(
    rows: impl Iterator<Item = &'a Row>,
    store: &Store,
    rules: &Rules,
) -> BTreeMap<String, u64> {
    let mut counts = HashMap::<Symbol, u64>::default();
    rows.filter(|row| row.effect == Effect::Unknown)
        .for_each(|row| *counts.entry(row.outcome).or_default() += 1);
    let named =
        counts.into_iter().filter_map(|(outcome, count)| Some((store.symbol(outcome)?, count)));
    named
        .filter(|(outcome, _)| rules.vocabulary.get(outcome).is_none())
        .map(|(outcome, count)| (outcome.to_owned(), count))
        .collect()
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("records", &self.rows.len()).finish_non_exhaustive()
    }
}
