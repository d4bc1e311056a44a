//! The records within a watch's window of time, indexed so that those which have to be judged
//! together are quick to find.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::Record;
use crate::verdict::links::Links;

/// One look-alike that may have acted is enough for a warning, so a crowd of them is not judged again
/// for each new one.
const MOST_LOOKALIKES: usize = 1000;

/// Records are numbered as they come.
pub(super) type Number = u64;

pub(super) struct Held {
    pub(super) record: Record,
    pub(super) is_open: bool,
    pub(super) links: Links,
    /// When it began, in microseconds, or when the last record of its action did.
    pub(super) time: i64,
}

#[derive(Default)]
pub(super) struct Pool {
    records: HashMap<Number, Held>,
    by_link: BTreeSet<(u64, Number)>,
    by_time: BTreeSet<(i64, Number)>,
    /// Those that have left `by_time` for being older than the window, and are not yet removed.
    overdue: BTreeSet<(i64, Number)>,
    count: Number,
    /// Until a span has come, the records of one trace do not bear on each other.
    has_spans: bool,
}

impl Held {
    /// The links to the records that its action cannot be judged without.
    fn required_links(&self, with_spans: bool) -> impl Iterator<Item = u64> + use<> {
        let spans = self.links.spans.into_iter().filter(move |_| with_spans);
        [self.links.action, self.links.id, self.links.parent].into_iter().chain(spans).flatten()
    }

    fn own_links(&self) -> impl Iterator<Item = u64> + use<> {
        self.required_links(true)
            .chain(self.links.same_place)
            .chain(self.links.nearby_periods.map(|[_, own, _]| own))
    }
}

impl Pool {
    pub(super) fn add(&mut self, held: Held) -> Number {
        self.count += 1;
        self.has_spans |= held.record.is_from_span();
        self.by_link.extend(held.own_links().map(|link| (link, self.count)));
        self.by_time.insert((held.time, self.count));
        self.records.insert(self.count, held);
        self.count
    }

    pub(super) fn get(&self, number: Number) -> Option<&Held> {
        self.records.get(&number)
    }

    /// The records of this very call that are here already.
    pub(super) fn same_call<'a>(
        &'a self,
        record: &'a Record,
        links: Links,
    ) -> impl Iterator<Item = &'a Held> {
        let alike = links
            .id
            .into_iter()
            .flat_map(|id| self.linked(id))
            .filter_map(|number| self.get(number));
        alike.filter(|held| {
            held.record.record_id() == record.record_id()
                && held.record.started_at == record.started_at
        })
    }

    pub(super) fn first_with(&self, link: u64) -> Option<Number> {
        self.linked(link).next()
    }

    /// The number of the latest record.
    pub(super) fn count(&self) -> Number {
        self.count
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Number, &Held)> {
        self.records.iter().map(|(&number, held)| (number, held))
    }

    pub(super) fn has_spans(&self) -> bool {
        self.has_spans
    }

    pub(super) fn has_a_span_in_the_trace_of(&self, links: Links) -> bool {
        let [trace, _] = links.spans;
        let mut in_trace = trace.into_iter().flat_map(|trace| self.linked(trace).rev());
        in_trace.any(|number| self.get(number).is_some_and(|held| held.record.is_from_span()))
    }

    /// These records, and all that their actions cannot be judged without.
    pub(super) fn with_their_actions(
        &self,
        numbers: impl IntoIterator<Item = Number>,
    ) -> BTreeSet<Number> {
        let (mut found, mut followed) = (BTreeSet::new(), HashSet::default());
        let mut next: Vec<_> = numbers.into_iter().collect();
        while let Some(number) = next.pop() {
            if let Some(held) = self.get(number).filter(|_| found.insert(number)) {
                next.extend(
                    held.required_links(self.has_spans)
                        .filter(|&link| followed.insert(link))
                        .flat_map(|link| self.linked(link)),
                );
            }
        }
        found
    }

    /// The latest records that look like one of these, and are not among them.
    pub(super) fn lookalikes(&self, numbers: &BTreeSet<Number>) -> Vec<Number> {
        let links = numbers.iter().filter_map(|&number| self.get(number)).map(|held| held.links);
        let links: HashSet<_> = links
            .flat_map(|links| links.nearby_periods.into_iter().flatten().chain(links.same_place))
            .collect();
        let others = |link| {
            self.linked(link).rev().filter(|number| !numbers.contains(number)).take(MOST_LOOKALIKES)
        };
        links.into_iter().flat_map(others).collect()
    }

    /// Takes out the actions that have no record from `time` on, oldest first, until only `spared`
    /// older records are left. An action goes whole or not at all, since the rest of one would seem to
    /// have missing attempts.
    pub(super) fn remove_before(
        &mut self,
        time: i64,
        spared: usize,
        mut removed: impl FnMut(Number, &Held),
    ) {
        while self.by_time.first().is_some_and(|(oldest, _)| *oldest < time) {
            self.overdue.extend(self.by_time.pop_first());
        }
        while let Some(&(_, oldest)) = self.overdue.first().filter(|_| self.overdue.len() > spared)
        {
            let action = self.with_their_actions([oldest]);
            let latest = action
                .iter()
                .filter_map(|&number| Some(self.get(number)?.time))
                .max()
                .unwrap_or(i64::MIN);
            for number in action {
                let Some(mut held) = self.records.remove(&number) else { continue };
                if !self.overdue.remove(&(held.time, number)) {
                    self.by_time.remove(&(held.time, number));
                }
                if latest < time {
                    held.own_links().for_each(|link| _ = self.by_link.remove(&(link, number)));
                    removed(number, &held);
                } else {
                    held.time = latest;
                    self.by_time.insert((latest, number));
                    self.records.insert(number, held);
                }
            }
        }
    }

    fn linked(&self, link: u64) -> impl DoubleEndedIterator<Item = Number> {
        self.by_link.range((link, 0)..=(link, Number::MAX)).map(|&(_, number)| number)
    }
}
