//! Joins a report with what the other system says that it holds.

mod compare;
mod error;
mod export;
mod join;
mod result;

use std::collections::BTreeSet;

use wildmatch::WildMatch;

pub use error::ReconcileError;
pub use export::{Export, ExportRow};
pub use result::{Difference, IdStatus, ReconciledId, Reconciliation};

use self::join::{Evidence, join};
use super::action::in_order;
use super::{Action, Report};

impl Report {
    /// Joins the records with the other system's export, id by id, and narrows the bounds of the
    /// actions that the export says more about.
    ///
    /// Only the actions of the export's tools are left in the report.
    ///
    /// ```
    /// use tracing_tool_audit::Record;
    /// use tracing_tool_audit::verdict::{Export, ExportRow, IdStatus, Rules, Verdict, judge};
    ///
    /// let timed_out = Record::builder().tool("bill").idempotency_key("order-7").outcome("timeout");
    /// let mut report = judge([timed_out.build()], Rules::new());
    ///
    /// let export = Export::new([ExportRow::new("inv-5521").with_idempotency_key("order-7")]);
    /// let joined = report.reconcile(&export)?;
    ///
    /// assert_eq!(joined.ids()[0].status(), IdStatus::Recovered);
    /// assert_eq!(report.actions().next().unwrap().verdict(), Verdict::Once);
    /// # Ok::<(), tracing_tool_audit::verdict::ReconcileError>(())
    /// ```
    pub fn reconcile(&mut self, export: &Export) -> Result<Reconciliation, ReconcileError> {
        let globs: Vec<_> = export.tools.iter().map(|glob| WildMatch::new(glob)).collect();
        let is_exported = |action: Action<'_>| {
            globs.is_empty()
                || globs.iter().any(|glob| glob.matches(action.tool().unwrap_or_default()))
        };
        let actions: Vec<_> = self.actions().filter(|&action| is_exported(action)).collect();
        check(&actions, export)?;
        let (reconciliation, mut evidence) = join(&actions, export)?;

        let proves_absence = export.complete && reconciliation.unplaced_rows == 0;
        let bounds: Vec<_> = (actions.iter().enumerate())
            .map(|(index, &action)| {
                let found = evidence.remove(&index).unwrap_or_default();
                let is_settled = proves_absence && !found.unclear && lies_within(action, export);
                (narrowed(action, &found, is_settled), found.ids)
            })
            .collect();
        self.retain(is_exported);
        for (judged, (bounds, ids)) in self.actions.iter_mut().zip(bounds) {
            (judged.at_least, judged.at_most) = bounds;
            if !ids.is_empty() {
                self.exported_ids.entry(judged.start).or_default().extend(ids);
            }
        }
        Ok(reconciliation)
    }
}

fn check(actions: &[Action<'_>], export: &Export) -> Result<(), ReconcileError> {
    let acting = actions.iter().filter(|action| action.at_most() > 0);
    let tools: BTreeSet<_> = acting.filter_map(|action| action.tool()).collect();
    if export.tools.is_empty() && tools.len() > 1 {
        return Err(ReconcileError::SeveralTools(tools.into_iter().map(str::to_owned).collect()));
    }
    if export.complete
        && export.until.is_none()
        && actions.iter().any(|action| action.started_at().is_some())
    {
        return Err(ReconcileError::CompleteUntilWhen);
    }
    Ok(())
}

/// Whether a complete export would hold all that this action did, under its key.
fn lies_within(action: Action<'_>, export: &Export) -> bool {
    action.idempotency_key().is_some()
        && action.recorded_calls().all(|call| !call.is_open())
        && in_order(export.since, action.started_at())
        && in_order(action.ended_at(), export.until)
}

fn narrowed(action: Action<'_>, found: &Evidence, is_settled: bool) -> (u64, u64) {
    let mut at_least = action.at_least();
    if !found.ids.is_empty() {
        let done = action.recorded_calls().filter(|call| call.effect().is_done());
        let ids: BTreeSet<_> = done
            .filter_map(|call| call.external_id())
            .chain(found.ids.iter().map(String::as_str))
            .collect();
        at_least = at_least.max(ids.len() as u64);
    }
    (at_least, if is_settled { at_least } else { action.at_most().max(at_least) })
}
