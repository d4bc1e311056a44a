//! Gives each id its status, and each action the ids that the export has for it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::compare::Comparer;
use super::{
    Difference, Export, ExportRow, IdStatus, ReconcileError, ReconciledId, Reconciliation,
};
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

struct Join<'a> {
    actions: &'a [Action<'a>],
    export: &'a Export,
    by_key: HashMap<&'a str, Vec<usize>>,
    evidence: HashMap<usize, Evidence>,
    comparer: Comparer<'a>,
    /// Exported ids that no record accounts for, with no key and with a key that is not ours.
    keyless: u64,
    foreign: u64,
    /// Of the recorded ids that are exported with a key: whether any has its action's.
    keys_agree: Option<bool>,
}

pub(super) fn join(
    actions: &[Action<'_>],
    export: &Export,
) -> Result<(Reconciliation, HashMap<usize, Evidence>), ReconcileError> {
    let mut join = Join {
        actions,
        export,
        by_key: HashMap::default(),
        evidence: HashMap::default(),
        comparer: Comparer::new(&export.compared),
        keyless: 0,
        foreign: 0,
        keys_agree: None,
    };
    let ids = join.gather().into_iter().filter_map(|(id, known)| join.place(id, &known)).collect();
    // If the export's keys are not the ones that were sent, its other rows have none.
    let unplaced_rows =
        join.keyless + if join.keys_agree == Some(false) { join.foreign } else { 0 };
    Ok((Reconciliation { ids, unplaced_rows, uncompared: join.comparer.finish()? }, join.evidence))
}

impl<'a> Join<'a> {
    fn gather(&mut self) -> BTreeMap<&'a str, Known<'a>> {
        let mut known = BTreeMap::<&str, Known<'_>>::new();
        for (index, action) in self.actions.iter().enumerate() {
            // A look-up that returned an id does not account for it.
            let calls = || action.recorded_calls().filter(|call| !call.is_read_only());
            if let Some(key) = action.idempotency_key().filter(|_| calls().next().is_some()) {
                self.by_key.entry(key).or_default().push(index);
            }
            for (id, effect) in
                calls().filter_map(|call| Some((call.external_id()?, call.effect())))
            {
                known.entry(id).or_default().recorded.push((index, effect));
            }
        }
        for row in &self.export.rows {
            match (row.id.as_str(), row.key.as_str()) {
                ("", "") => self.keyless += 1,
                ("", key) if !self.by_key.contains_key(key) => self.foreign += 1,
                ("", key) => self.doubt(key),
                (id, _) => known.entry(id).or_default().rows.push(row),
            }
        }
        known
    }

    fn doubt(&mut self, key: &str) {
        for &index in self.by_key.get(key).into_iter().flatten() {
            self.evidence.entry(index).or_default().unclear = true;
        }
    }

    fn credit(&mut self, index: usize, id: &str) {
        self.evidence.entry(index).or_default().ids.insert(id.to_owned());
    }

    /// Credits the id to the actions that its keys name, and gives the first of them.
    fn follow_keys(&mut self, id: &str, known: &Known<'_>) -> Option<usize> {
        let mut first = None;
        for key in known.keys() {
            let Some(named) = self.by_key.get(key) else { continue };
            // Two tools may share a key, and then only a record can say whose the row is.
            let own = named
                .iter()
                .copied()
                .find(|&index| named.len() == 1 || known.is_recorded_by(index));
            first = first.or(own).or(named.first().copied());
            match own {
                Some(index) => self.credit(index, id),
                None => self.doubt(key),
            }
        }
        first
    }

    /// `None` for an id that the export neither has nor should have.
    fn place(&mut self, id: &'a str, known: &Known<'a>) -> Option<ReconciledId> {
        let named = self.follow_keys(id, known);
        let claimed = known.recorded.iter().find(|(_, effect)| effect.is_done());
        let recorded = claimed.or(known.recorded.first()).map(|&(index, _)| index);
        let index = recorded.or(named);
        let action = index.map(|index| self.actions[index]);
        let mut differences = match index.filter(|_| !known.rows.is_empty()) {
            Some(index) => self.comparer.differences(index, self.actions[index], id, &known.rows),
            None => Vec::new(),
        };
        let status = match (recorded, named) {
            _ if known.rows.is_empty() => {
                claimed
                    .and(action)
                    .filter(|action| action.overlaps(self.export.since, self.export.until))?;
                IdStatus::OnlyInRecords
            }
            (Some(index), _) => {
                // The call that may have made this id did make it, since it is there.
                let doubtful =
                    known.recorded.iter().filter(|(_, effect)| *effect == Effect::Unknown);
                doubtful.for_each(|&(index, _)| self.credit(index, id));
                differences.extend(self.check_key(index, named, known));
                if differences.is_empty() { IdStatus::Matched } else { IdStatus::Mismatch }
            }
            (None, Some(_)) => IdStatus::Recovered,
            (None, None) => {
                *if known.keys().is_empty() { &mut self.keyless } else { &mut self.foreign } += 1;
                IdStatus::OnlyInExport
            }
        };
        Some(ReconciledId {
            external_id: id.to_owned(),
            status,
            tool: action.and_then(Action::tool).map(str::to_owned),
            idempotency_key: action
                .and_then(Action::idempotency_key)
                .or(known.keys().first().copied())
                .map(str::to_owned),
            differences,
        })
    }

    /// The export contradicts a record if it gives the record's id to another of our actions.
    fn check_key(
        &mut self,
        index: usize,
        named: Option<usize>,
        known: &Known<'_>,
    ) -> Option<Difference> {
        let (key, exported) = (self.actions[index].idempotency_key()?, known.keys());
        if !exported.is_empty() {
            *self.keys_agree.get_or_insert(false) |= exported.contains(key);
        }
        named.filter(|&named| !known.is_recorded_by(named)).map(|_| Difference {
            field: "idempotency_key".to_owned(),
            recorded: key.to_owned(),
            exported: exported.into_iter().map(str::to_owned).collect(),
        })
    }
}

impl<'a> Known<'a> {
    fn keys(&self) -> BTreeSet<&'a str> {
        self.rows.iter().map(|row| row.key.as_str()).filter(|key| !key.is_empty()).collect()
    }

    fn is_recorded_by(&self, index: usize) -> bool {
        self.recorded.binary_search_by_key(&index, |&(action, _)| action).is_ok()
    }
}
