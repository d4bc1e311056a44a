//! What needs attention.

use super::{Action, Concern, Damage, Gap, ReconciledId, Reconciliation, Report};

/// Something to look into, under the worst of its concerns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// What kind of finding it is.
    pub concern: Concern,
    /// What it is about.
    pub subject: Subject<'a>,
}

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// An action, for its verdict or a warning.
    Action(Action<'a>),
    /// An id on which the records and an export disagree.
    Id(&'a ReconciledId),
    /// Calls that have no record.
    Gap(&'a Gap),
    /// Text that should have been a record.
    Damage(&'a Damage),
}

impl Subject<'_> {
    fn worst(self, wanted: impl Fn(Concern) -> bool) -> Option<Concern> {
        let only = match self {
            Self::Action(action) => {
                return action.concerns().filter(|&concern| wanted(concern)).min();
            }
            Self::Id(id) => id.concern()?,
            Self::Gap(_) => Concern::Gaps,
            Self::Damage(_) => Concern::Damaged,
        };
        wanted(only).then_some(only)
    }
}

impl Report {
    /// All that needs attention, worst first.
    ///
    /// ```
    /// use tracing_tool_audit::Record;
    /// use tracing_tool_audit::verdict::{Concern, Rules, judge};
    ///
    /// let report = judge([Record::builder().tool("bill").outcome("timeout").build()], Rules::new());
    /// assert_eq!(report.findings()[0].concern, Concern::Unknown);
    /// ```
    pub fn findings(&self) -> Vec<Finding<'_>> {
        self.findings_where(Concern::needs_attention)
    }

    /// The findings of the concerns that you choose, worst first.
    pub fn findings_where(&self, wanted: impl Fn(Concern) -> bool) -> Vec<Finding<'_>> {
        let finding =
            |subject| Some(Finding { concern: Subject::worst(subject, &wanted)?, subject });
        let mut findings: Vec<_> = self.subjects().filter_map(finding).collect();
        findings.sort_by_key(|finding| finding.concern);
        findings
    }

    /// Whether there is any [finding](Self::findings).
    pub fn needs_attention(&self) -> bool {
        self.subjects().any(|subject| subject.worst(Concern::needs_attention).is_some())
    }

    fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        let ids = self.reconciliations.iter().flat_map(Reconciliation::ids);
        (self.actions().map(Subject::Action))
            .chain(ids.map(Subject::Id))
            .chain(self.gaps.iter().map(Subject::Gap))
            .chain(self.damage.iter().map(Subject::Damage))
    }
}
