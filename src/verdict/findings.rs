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
    /// The worst of its wanted concerns, whether or not it is closed.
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

    /// The findings of the concerns that you choose, worst first. What is [closed](Self::is_closed)
    /// is none.
    pub fn findings_where(&self, wanted: impl Fn(Concern) -> bool) -> Vec<Finding<'_>> {
        let mut findings: Vec<_> =
            self.subjects().filter_map(|subject| self.finding(subject, &wanted)).collect();
        findings.sort_by_key(|finding| finding.concern);
        findings
    }

    /// The subject as a finding, if it has one of the concerns that you choose and is not closed.
    pub fn finding<'a>(
        &self,
        subject: Subject<'a>,
        wanted: impl Fn(Concern) -> bool,
    ) -> Option<Finding<'a>> {
        let concern = subject.worst(wanted).filter(|_| !self.is_closed(subject))?;
        Some(Finding { concern, subject })
    }

    /// Whether there is any [finding](Self::findings).
    pub fn needs_attention(&self) -> bool {
        self.subjects().any(|subject| self.finding(subject, Concern::needs_attention).is_some())
    }

    /// All that has a [resolution](Self::resolutions_of), whether or not it needs attention again.
    pub fn resolved(&self) -> impl Iterator<Item = Subject<'_>> + Clone {
        let any = if self.book.is_empty() { 0 } else { usize::MAX };
        self.subjects().take(any).filter(|&subject| !self.resolutions_of(subject).is_empty())
    }

    fn subjects(&self) -> impl Iterator<Item = Subject<'_>> + Clone {
        let ids = self.reconciliations.iter().flat_map(Reconciliation::ids);
        (self.actions().map(Subject::Action))
            .chain(ids.map(Subject::Id))
            .chain(self.gaps.iter().map(Subject::Gap))
            .chain(self.damage.iter().map(Subject::Damage))
    }
}
