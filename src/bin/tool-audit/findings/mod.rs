//! What an answer holds, worst first.

mod concern;
mod words;

use std::collections::BTreeMap;
use std::time::Duration;

use tracing_tool_audit::verdict::{
    Action, Gap, IdStatus, ReconciledId, Reconciliation, Report, Verdict,
};

pub(crate) use concern::Concern;
pub(crate) use words::{Told, count, story};

use crate::args::Selection;
use crate::input::{Damage, Reading};

/// A call has its id a moment before its journal has the call.
const OPENING_TIME: Duration = Duration::from_secs(1);

pub(crate) const VERDICTS: [Verdict; 5] =
    [Verdict::Once, Verdict::Never, Verdict::Duplicated, Verdict::AtLeastOnce, Verdict::Unknown];

pub(crate) const ID_STATUSES: [IdStatus; 5] = [
    IdStatus::Matched,
    IdStatus::Recovered,
    IdStatus::Mismatch,
    IdStatus::OnlyInExport,
    IdStatus::OnlyInRecords,
];

pub(crate) struct Answer {
    pub(crate) report: Report,
    pub(crate) reading: Reading,
    pub(crate) joined: Option<Reconciliation>,
    pub(crate) gaps: Vec<Gap>,
    /// By the name of a verdict, a warning, an id's status or another concern.
    counts: BTreeMap<&'static str, u64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Action(Action<'a>),
    Id(&'a ReconciledId),
    Gap(&'a Gap),
    Damage(&'a Damage),
}

impl Answer {
    pub(crate) fn new(
        mut report: Report,
        reading: Reading,
        joined: Option<Reconciliation>,
        selection: &Selection,
    ) -> Self {
        let Selection { since, until, .. } = *selection;
        if since.or(until).is_some() {
            report.retain(|action| action.overlaps(since, until));
        }
        let is_selected = |gap: &&Gap| {
            let Some(between) = gap.between() else { return true };
            let read_at = reading
                .running
                .iter()
                .find(|(writer, _)| writer == gap.writer())
                .map(|(_, at)| *at);
            since.is_none_or(|since| since <= *between.end())
                && until.is_none_or(|until| *between.start() <= until)
                && read_at.is_none_or(|read_at| *between.end() + OPENING_TIME < read_at)
        };
        let gaps: Vec<_> = report.gaps().iter().filter(is_selected).cloned().collect();

        let missing = gaps.iter().map(Gap::calls).fold(0, u64::saturating_add);
        let mut counts = BTreeMap::from([("gaps", missing), ("damaged", reading.damaged)]);
        let of_actions = report.actions().flat_map(names);
        let of_ids = joined.iter().flat_map(Reconciliation::ids).map(|id| id.status().as_str());
        of_actions.chain(of_ids).for_each(|name| *counts.entry(name).or_default() += 1);
        Self { report, reading, joined, gaps, counts }
    }

    pub(crate) fn count(&self, name: &str) -> u64 {
        self.counts.get(name).copied().unwrap_or(0)
    }

    pub(crate) fn ids(&self) -> &[ReconciledId] {
        self.joined.as_ref().map_or(&[], Reconciliation::ids)
    }

    /// The recovered ids that are no finding.
    pub(crate) fn recovered(&self) -> impl Iterator<Item = Subject<'_>> {
        self.ids()
            .iter()
            .filter(|id| id.status() == IdStatus::Recovered && !id.needs_attention())
            .map(Subject::Id)
    }

    /// With no concerns given, whether anything needs attention.
    pub(crate) fn fails_on(&self, concerns: &[Concern]) -> bool {
        let concerns = if concerns.is_empty() { Concern::NEEDING_ATTENTION } else { concerns };
        let of_an_id = |concern| self.ids().iter().any(|id| concern_of_id(id) == Some(concern));
        concerns.iter().any(|&concern| self.count(concern.name()) > 0 || of_an_id(concern))
    }

    /// Each subject that needs attention, once, under its worst concern.
    pub(crate) fn findings(&self) -> Vec<(Concern, Subject<'_>)> {
        let actions = self.report.actions().filter(|action| action.needs_attention());
        let actions =
            actions.filter_map(|action| Some((concerns(action).min()?, Subject::Action(action))));
        let ids = self.ids().iter().filter_map(|id| Some((concern_of_id(id)?, Subject::Id(id))));
        let gaps = self.gaps.iter().map(|gap| (Concern::Gaps, Subject::Gap(gap)));
        let damage =
            self.reading.damage.iter().map(|damage| (Concern::Damaged, Subject::Damage(damage)));
        let mut findings: Vec<_> = actions.chain(ids).chain(gaps).chain(damage).collect();
        findings.sort_by_key(|(concern, _)| *concern);
        findings
    }
}

fn names(action: Action<'_>) -> impl Iterator<Item = &'static str> + use<> {
    std::iter::once(action.verdict().as_str())
        .chain(action.warnings().map(|warning| warning.as_str()))
}

fn concerns(action: Action<'_>) -> impl Iterator<Item = Concern> + use<> {
    names(action).filter_map(Concern::named)
}

/// A recovered id is a mismatch too, if a value differs.
fn concern_of_id(id: &ReconciledId) -> Option<Concern> {
    id.needs_attention().then(|| Concern::named(id.status().as_str()).unwrap_or(Concern::Mismatch))
}
