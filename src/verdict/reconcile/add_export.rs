//! The steps of a reconciliation: check, join, and narrow the report's bounds.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::objects::Objects;
use super::{Export, ReconcileError, Reconciliation, join, narrow};
use crate::verdict::{Action, Report, Warning};

impl Report {
    /// Joins the records with the other system's export, id by id, and narrows the bounds of the
    /// actions that the export says more about.
    ///
    /// The actions of other tools stay as they are, so one report can meet several exports. Its
    /// [findings](Self::findings) then include those of each.
    ///
    /// ```
    /// use tracing_tool_audit::Record;
    /// use tracing_tool_audit::verdict::{Export, ExportRow, IdStatus, Rules, Verdict, judge};
    ///
    /// let timed_out = Record::builder().tool("bill").idempotency_key("order-7").outcome("timeout");
    /// let mut report = judge([timed_out.build()], Rules::new());
    ///
    /// let export = Export::new([ExportRow::new("inv-5521").with_idempotency_key("order-7")]);
    /// let joined = report.add_export(&export)?;
    ///
    /// assert_eq!(joined.ids()[0].status(), IdStatus::Recovered);
    /// assert_eq!(report.actions().next().unwrap().verdict(), Verdict::Once);
    /// # Ok::<(), tracing_tool_audit::verdict::ReconcileError>(())
    /// ```
    pub fn add_export(&mut self, export: &Export) -> Result<&Reconciliation, ReconcileError> {
        let actions: Vec<_> = self.actions_of(&export.tools).collect();
        check(&actions, export)?;
        let objects = Objects::new(&actions, export.rows.iter());
        let mut joined = join::join(&actions, &objects, export)?;
        let narrowed = narrow::narrow(&actions, &objects, &mut joined, export);
        let reconciliation = Reconciliation {
            ids: joined.ids,
            unplaced_rows: joined.unplaced,
            outside: joined.outside,
            times_disagree: joined.times_disagree,
            uncompared: joined.uncompared,
            never_compared: joined.never_compared,
        };

        let mut narrowed: HashMap<_, _> =
            narrowed.into_iter().map(|one| (one.start, one)).collect();
        for judged in &mut self.actions {
            let Some(one) = narrowed.remove(&judged.start) else { continue };
            (judged.at_least, judged.at_most) = (one.at_least, one.at_most);
            judged.warnings.raise_if(Warning::OnlyInRecords, one.is_only_in_records);
            judged.warnings.raise_if(Warning::Contradicted, one.contradicts_resolution);
            self.exported.insert(judged.start, one.exported);
        }
        Ok(self.reconciliations.push_mut(reconciliation))
    }

    /// The same as [`add_export`](Self::add_export), but leaves only the actions of the export's
    /// tools in the report.
    pub fn reconcile(&mut self, export: &Export) -> Result<Reconciliation, ReconcileError> {
        let reconciliation = self.add_export(export)?.clone();
        self.retain_tools(&export.tools);
        Ok(reconciliation)
    }

    /// What each export showed, in the order in which they were added.
    pub fn reconciliations(&self) -> &[Reconciliation] {
        &self.reconciliations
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
