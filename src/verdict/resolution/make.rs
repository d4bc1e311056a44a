//! Makes a resolution.

use std::time::SystemTime;

use super::target::{Target, finding_of};
use super::{Decision, Resolution, ResolveError, check};
use crate::record::Micros;
use crate::verdict::{Report, Subject};

impl Report {
    /// Makes a resolution about one of this report's subjects. The report itself stays as it is.
    ///
    /// ```
    /// use tracing_tool_audit::Record;
    /// use tracing_tool_audit::verdict::{Decision, Ledger, Rules, Verdict, judge};
    ///
    /// let timeout = Record::builder().tool("bill").idempotency_key("k").outcome("timeout").build();
    /// let report = judge([&timeout], Rules::new());
    /// let happened = Decision::Happened(vec!["inv-7".into()]);
    /// let resolution = report.resolve(report.findings()[0].subject, happened, "on-call", "seen in billing")?;
    ///
    /// let mut ledger = Ledger::new(Rules::new());
    /// ledger.add(&timeout);
    /// ledger.add_resolution(resolution);
    /// assert_eq!(ledger.judge().actions().next().unwrap().verdict(), Verdict::Once);
    /// # Ok::<(), tracing_tool_audit::verdict::ResolveError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the records or an export contradict the decision, or it does not fit the subject.
    pub fn resolve(
        &self,
        subject: Subject<'_>,
        decision: Decision,
        by: &str,
        note: &str,
    ) -> Result<Resolution, ResolveError> {
        check::check(self, subject, &decision, by, note)?;
        // It has to stand after the earlier ones, whatever the clocks of those who made them.
        let after_last =
            self.resolutions_of(subject).last().and_then(|last| Micros::new(last.at.get() + 1));
        let at = Micros::from_system_time(SystemTime::now()).max(after_last);
        Ok(Resolution {
            at: at.ok_or_else(|| ResolveError::new("the clock is far from right"))?,
            by: by.trim().to_owned(),
            note: note.trim().to_owned(),
            decision,
            target: Target::of(subject),
        })
    }
}

impl Target {
    fn of(subject: Subject<'_>) -> Self {
        match subject {
            Subject::Action(action) => Self::Action {
                tool: action.tool().unwrap_or_default().to_owned(),
                key: action.idempotency_key().map(str::to_owned),
                calls: action.recorded_calls().map(|call| call.name()).collect(),
                at_most: action.at_most(),
            },
            Subject::Id(id) => {
                Self::Id { id: id.external_id().to_owned(), finding: finding_of(id) }
            }
            Subject::Gap(gap) => {
                let (first, last) = gap.sequences().into_inner();
                Self::Gap { writer: gap.writer().to_owned(), first, last }
            }
            Subject::Damage(damage) => Self::Damage {
                file: damage.file().to_owned(),
                line: damage.line(),
                sha256: damage.sha256().to_owned(),
            },
        }
    }
}
