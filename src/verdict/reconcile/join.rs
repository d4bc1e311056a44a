//! Gives each id its status, and each action the ids that the export has for it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::compare::Comparer;
use super::{Export, ExportRow, IdStatus, ReconcileError, ReconciledId, Reconciliation};
use crate::Effect;
use crate::verdict::Action;

/// Everything that is known of one id. Actions go by their place in the report.
#[derive(Default)]
struct Known<'a> {
    rows: Vec<&'a ExportRow>,
    /// The actions that have a call with this id, and that call's effect.
    recorded: Vec<(usize, Effect)>,
}

/// What an export says about one action.
#[derive(Default)]
pub(super) struct Evidence {
    pub(super) ids: BTreeSet<String>,
    /// A row may be this action's and cannot be counted, so absence proves nothing.
    pub(super) unclear: bool,
}

pub(super) fn join(
    actions: &[Action<'_>],
    export: &Export,
) -> Result<(Reconciliation, HashMap<usize, Evidence>), ReconcileError> {
    let mut known = BTreeMap::<&str, Known<'_>>::new();
    let mut by_key = HashMap::<&str, Vec<usize>>::default();
    for (index, action) in actions.iter().enumerate() {
        // A look-up that returned an id does not account for it.
        let calls = || action.recorded_calls().filter(|call| !call.is_read_only());
        if let Some(key) = action.idempotency_key().filter(|_| calls().next().is_some()) {
            by_key.entry(key).or_default().push(index);
        }
        for (id, effect) in calls().filter_map(|call| Some((call.external_id()?, call.effect()))) {
            known.entry(id).or_default().recorded.push((index, effect));
        }
    }
    let named_by = |row: &ExportRow| by_key.get(row.key.as_str()).map_or(&[][..], Vec::as_slice);
    let mut evidence = HashMap::<usize, Evidence>::default();
    for row in &export.rows {
        match row.id.as_str() {
            "" => named_by(row)
                .iter()
                .for_each(|&index| evidence.entry(index).or_default().unclear = true),
            id => known.entry(id).or_default().rows.push(row),
        }
    }

    let mut comparer = Comparer::new(&export.compared);
    let mut joined = Reconciliation { ids: Vec::new(), unplaced_rows: 0, uncompared: 0 };
    for (id, Known { rows, recorded }) in known {
        let has_recorded = |index: usize| recorded.iter().any(|&(action, _)| action == index);
        let mut named = Vec::new();
        for candidates in rows.iter().map(|row| named_by(row)) {
            // Two tools may share a key, and then only a record can say whose the row is.
            let own = candidates
                .iter()
                .copied()
                .find(|&index| candidates.len() == 1 || has_recorded(index));
            match own {
                Some(index) => _ = evidence.entry(index).or_default().ids.insert(id.to_owned()),
                None => candidates
                    .iter()
                    .for_each(|&index| evidence.entry(index).or_default().unclear = true),
            }
            named.extend(own.or(candidates.first().copied()));
        }
        let is_done = |effect| matches!(effect, Effect::Acted | Effect::Replayed);
        let claimed =
            recorded.iter().find(|&&(_, effect)| is_done(effect)).map(|&(index, _)| index);
        let mut differences = Vec::new();
        let (status, action) =
            match (rows.is_empty(), claimed.or(recorded.first().map(|&(index, _)| index))) {
                (true, _) => match claimed
                    .filter(|&index| actions[index].overlaps(export.since, export.until))
                {
                    Some(index) => (IdStatus::OnlyInRecords, Some(index)),
                    None => continue,
                },
                (false, Some(index)) => {
                    // The call that may have made this id did make it, since it is there.
                    for &(index, _) in
                        recorded.iter().filter(|&&(_, effect)| effect == Effect::Unknown)
                    {
                        evidence.entry(index).or_default().ids.insert(id.to_owned());
                    }
                    differences = comparer.differences(actions[index], id, &rows);
                    (
                        if differences.is_empty() { IdStatus::Matched } else { IdStatus::Mismatch },
                        Some(index),
                    )
                }
                (false, None) if named.is_empty() => {
                    joined.unplaced_rows += u64::from(rows.iter().all(|row| row.key.is_empty()));
                    (IdStatus::OnlyInExport, None)
                }
                (false, None) => {
                    differences = comparer.differences(actions[named[0]], id, &rows);
                    (IdStatus::Recovered, Some(named[0]))
                }
            };
        let action = action.map(|index| actions[index]);
        let exported_key = rows.iter().map(|row| row.key.as_str()).find(|key| !key.is_empty());
        joined.ids.push(ReconciledId {
            external_id: id.to_owned(),
            status,
            tool: action.and_then(Action::tool).map(str::to_owned),
            idempotency_key: action
                .and_then(Action::idempotency_key)
                .or(exported_key)
                .map(str::to_owned),
            differences,
        });
    }
    joined.uncompared = comparer.finish()?;
    Ok((joined, evidence))
}
