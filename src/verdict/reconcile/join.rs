//! Matches an export's rows with actions, by id and by key. Each id gets a status, and each action
//! the evidence that the export has about it.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::compare::Comparer;
use super::objects::{Object, Objects};
use super::row::Row;
use super::spellings::Spellings;
use super::{Difference, Export, IdStatus, ReconcileError, ReconciledId};
use crate::Effect;
use crate::verdict::{Action, Call};

/// What an export says about one action.
#[derive(Default)]
pub(super) struct Evidence {
    /// The ids that it made, where no record was sure of that.
    pub(super) ids: BTreeSet<String>,
    /// The ids of objects that may each be one more thing that it did.
    pub(super) uncounted_rows: Vec<String>,
    /// And of those of its own whose status says that they failed, as a refused call's would.
    pub(super) failed_rows: Vec<String>,
    /// A row that is not counted for it holds its key somewhere.
    pub(super) is_mentioned: bool,
}

pub(super) struct Joined<'a> {
    pub(super) ids: Vec<ReconciledId>,
    /// By the action's place among the export's.
    pub(super) evidence: HashMap<usize, Evidence>,
    /// The ids that an action is known to have made and that the export lacks, each with the action.
    missing_ids: BTreeSet<(usize, &'a str)>,
    /// The objects that no record names, each with the action that its key names.
    pub(super) unexplained: Vec<(Object<'a>, Option<usize>)>,
    /// Of the objects in the export's time that are no action's: those that could be any action's.
    pub(super) unplaced: u64,
    /// And those with someone else's key.
    pub(super) foreign: u64,
    /// The objects that are no action's and lie outside the export's time.
    pub(super) outside: u64,
    /// Whether any recorded id is in the export.
    pub(super) has_recorded_ids: bool,
    /// It should have some of our ids, and has none of them and none of our keys.
    pub(super) has_nothing_of_ours: bool,
    pub(super) times_disagree: bool,
    pub(super) uncompared: u64,
    pub(super) never_compared: Vec<String>,
}

impl<'a> Joined<'a> {
    pub(super) fn missing_ids(&self, action: usize) -> Vec<&'a str> {
        self.missing_ids.range((action, "")..(action + 1, "")).map(|(_, id)| *id).collect()
    }
}

struct Join<'a> {
    actions: &'a [Action<'a>],
    export: &'a Export,
    /// The actions by key, for the keys that some row has and its own record does not explain.
    by_key: HashMap<&'a str, Vec<usize>>,
    /// For those of these keys that name no action as they stand.
    spellings: Spellings,
    evidence: HashMap<usize, Evidence>,
    missing_ids: BTreeSet<(usize, &'a str)>,
    comparer: Comparer<'a>,
    tools: HashMap<&'a str, Arc<String>>,
    keyless: u64,
    foreign: u64,
    /// Of the recorded ids that are exported with a key: whether any has its action's.
    keys_agree: Option<bool>,
    outside: u64,
    /// Of those, the ones with no key, and of these the ones within the lag of the export's time.
    keyless_outside: u64,
    just_outside: u64,
    /// How many more rows lie far from the call that made them than near it.
    far_from_their_calls: i64,
}

pub(super) fn join<'a>(
    actions: &'a [Action<'a>],
    objects: &'a Objects<'a>,
    export: &'a Export,
) -> Result<Joined<'a>, ReconcileError> {
    let mut join = Join {
        actions,
        export,
        by_key: HashMap::default(),
        spellings: Spellings::default(),
        evidence: HashMap::default(),
        missing_ids: BTreeSet::new(),
        comparer: Comparer::new(&export.compared, &export.pseudonyms),
        tools: HashMap::default(),
        keyless: 0,
        foreign: 0,
        keys_agree: None,
        outside: 0,
        keyless_outside: 0,
        just_outside: 0,
        far_from_their_calls: 0,
    };
    // Most objects have only the key of the action that recorded them, and need no look-up.
    let (mut ids, mut to_look_up) = (Vec::with_capacity(export.rows.iter().len()), Vec::new());
    for object in objects.iter() {
        let own = sure_key(object, actions);
        if object.maker().is_some() && object.keys().all(|key| Some(key) == own) {
            ids.extend(join.place(object, None));
        } else {
            to_look_up.push(object);
        }
    }

    let without_id: Vec<_> = export.rows.iter().filter(|row| row.id().is_empty()).collect();
    let keys = to_look_up.iter().flat_map(|object| object.keys());
    join.by_key = actions_by_key(actions, keys.chain(without_id.iter().map(|row| row.key())));
    let unknown = join.by_key.iter().filter(|(_, named)| named.is_empty()).map(|(key, _)| *key);
    join.spellings = Spellings::new(unknown, may_act(actions), export);
    without_id.into_iter().for_each(|row| join.place_row_with_no_id(row));
    let mut unexplained = Vec::new();
    for object in to_look_up {
        let named = join.follow_keys(object);
        if object.maker().is_none() {
            unexplained.push((object, named));
        }
        ids.extend(join.place(object, named));
    }
    ids.sort_by(|a, b| a.external_id().cmp(b.external_id()));

    // Unless something shows that the column holds our keys, its other rows have none.
    let has_our_keys =
        join.keys_agree.unwrap_or_else(|| join.by_key.values().any(|named| !named.is_empty()));
    let foreign = if has_our_keys { join.foreign } else { 0 };
    // A row may only seem to lie outside the export's time, unless others bear out its clock.
    let times_disagree = join.far_from_their_calls > 0;
    let misplaced =
        if join.far_from_their_calls < 0 { join.just_outside } else { join.keyless_outside };
    let has_recorded_ids =
        objects.iter().any(|object| object.maker().is_some() && object.rows().len() > 0);
    let has_nothing_of_ours = !has_recorded_ids
        && !has_our_keys
        && ids.iter().any(|id| id.status() == IdStatus::OnlyInRecords);
    let (uncompared, never_compared) = join.comparer.finish()?;
    Ok(Joined {
        ids,
        evidence: join.evidence,
        missing_ids: join.missing_ids,
        unexplained,
        unplaced: join.keyless + join.foreign - foreign + misplaced,
        outside: join.outside,
        has_recorded_ids,
        has_nothing_of_ours,
        times_disagree,
        foreign,
        uncompared,
        never_compared,
    })
}

fn actions_by_key<'a>(
    actions: &[Action<'a>],
    keys: impl Iterator<Item = &'a str>,
) -> HashMap<&'a str, Vec<usize>> {
    let mut by_key: HashMap<_, _> = keys.map(|key| (key, Vec::new())).collect();
    for (index, action) in may_act(actions) {
        if let Some(named) = action.idempotency_key().and_then(|key| by_key.get_mut(key)) {
            named.push(index);
        }
    }
    by_key
}

fn may_act<'a>(actions: &[Action<'a>]) -> impl Iterator<Item = (usize, Action<'a>)> {
    let all = actions.iter().copied().enumerate();
    all.filter(|(_, action)| action.recorded_calls().any(|call| !call.is_read_only()))
}

/// The key of the action that is known to have made this object.
fn sure_key<'a>(object: Object<'_>, actions: &[Action<'a>]) -> Option<&'a str> {
    let maker = object.maker().filter(|maker| maker.effect.is_done())?;
    actions[maker.action].idempotency_key()
}

impl<'a> Join<'a> {
    fn of(&mut self, action: usize) -> &mut Evidence {
        self.evidence.entry(action).or_default()
    }

    fn named_by(&self, key: &str) -> Vec<usize> {
        self.by_key.get(key).cloned().unwrap_or_default()
    }

    fn doubt_other_spellings(&mut self, key: &str, id: &str, was_never_done: bool) {
        if self.named_by(key).is_empty() {
            for action in self.spellings.actions_of(key) {
                self.doubt(action, id, was_never_done);
            }
        }
    }

    fn place_row_with_no_id(&mut self, row: Row<'_>) {
        self.doubt_other_spellings(row.key(), "", row.was_never_done());
        let named = self.named_by(row.key());
        if named.is_empty() && self.export.spans(row) {
            self.count_unowned_row(!row.key().is_empty());
        }
        named.into_iter().for_each(|action| self.doubt(action, "", row.was_never_done()));
    }

    fn count_unowned_row(&mut self, has_key: bool) {
        if has_key {
            self.foreign += 1;
        } else {
            self.keyless += 1;
        }
    }

    fn doubt(&mut self, action: usize, id: &str, was_never_done: bool) {
        if was_never_done {
            self.of(action).failed_rows.push(id.to_owned());
        } else {
            self.of(action).uncounted_rows.push(id.to_owned());
        }
    }

    /// The action made this object, unless its status casts doubt on that.
    fn credit(&mut self, action: usize, object: Object<'_>) {
        match object.failure() {
            Some(_) => self.doubt(action, object.id, object.was_never_done()),
            None => _ = self.of(action).ids.insert(object.id.to_owned()),
        }
    }

    /// Credits the object to the actions that its keys name, and gives the first of them.
    fn follow_keys(&mut self, object: Object<'a>) -> Option<usize> {
        let sure = sure_key(object, self.actions);
        let keys: BTreeSet<_> = object.keys().filter(|&key| Some(key) != sure).collect();
        let mut first = None;
        for key in keys {
            let named = self.named_by(key);
            if object.maker().is_none() {
                self.doubt_other_spellings(key, object.id, object.was_never_done());
            }
            // Two tools may share a key, and then only a record can say whose the row is.
            let own = named
                .iter()
                .copied()
                .find(|&action| named.len() == 1 || object.is_recorded_by(action));
            first = first.or(own).or(named.first().copied());
            match own {
                Some(action) => self.credit(action, object),
                None => named
                    .into_iter()
                    .for_each(|action| self.doubt(action, object.id, object.was_never_done())),
            }
        }
        first
    }

    /// `None` for an id that lies outside the export's time, or that it neither has nor should have.
    fn place(&mut self, object: Object<'a>, named: Option<usize>) -> Option<ReconciledId> {
        let maker = object.maker();
        let index = maker.map(|maker| maker.action).or(named);
        let action = index.map(|index| self.actions[index]);
        if object.rows().len() == 0 {
            let claims = object.recorded().filter(|recorded| recorded.effect.is_done());
            self.missing_ids.extend(claims.map(|claim| (claim.action, object.id)));
            let is_expected =
                maker?.effect.is_done() && action?.overlaps(self.export.since, self.export.until);
            return is_expected
                .then(|| self.reconciled(object, IdStatus::OnlyInRecords, action, Vec::new()));
        }

        let is_in_time = object.rows().any(|row| self.export.spans(row));
        let mut differences = match index.filter(|_| is_in_time) {
            Some(index) => self.comparer.differences(index, self.actions[index], object),
            None => Vec::new(),
        };
        let status = match (maker, named) {
            (Some(maker), _) => {
                self.confirm(object, named);
                self.check_time(maker.call, object);
                differences.extend(self.check_key(maker.action, named, object));
                if differences.is_empty() { IdStatus::Matched } else { IdStatus::Mismatch }
            }
            (None, Some(_)) if object.failure().is_some() => {
                differences.clear();
                IdStatus::Failed
            }
            (None, Some(_)) => IdStatus::Recovered,
            (None, None) if is_in_time => {
                self.count_unowned_row(object.keys().next().is_some());
                IdStatus::OnlyInExport
            }
            (None, None) => {
                self.outside += 1;
                if object.keys().next().is_none() {
                    self.keyless_outside += 1;
                    self.just_outside +=
                        u64::from(object.rows().any(|row| self.export.nearly_spans(row)));
                }
                return None;
            }
        };
        Some(self.reconciled(object, status, action, differences))
    }

    fn reconciled(
        &mut self,
        object: Object<'_>,
        status: IdStatus,
        action: Option<Action<'a>>,
        differences: Vec<Difference>,
    ) -> ReconciledId {
        let key = action.and_then(Action::idempotency_key).or_else(|| object.keys().min());
        let mut values = String::new();
        if status == IdStatus::OnlyInExport {
            for (index, (field, _)) in self.export.compared.iter().enumerate() {
                object.rows().for_each(|row| values.extend([field, "=", row.value(index), "\0"]));
            }
        }
        let parts = [Some(object.id), key, object.failure(), Some(&values)];
        let tool = action.and_then(Action::tool).map(|tool| {
            Arc::clone(self.tools.entry(tool).or_insert_with(|| Arc::new(tool.to_owned())))
        });
        ReconciledId::new(parts, tool, status, differences)
    }

    /// What it means for the calls that named this id and were not sure of it, that it is there.
    fn confirm(&mut self, object: Object<'_>, credited: Option<usize>) {
        let is_only_refused = object.maker().is_some_and(|maker| maker.effect == Effect::None);
        let mut last = None;
        for recorded in object.recorded().filter(|recorded| Some(recorded.action) != credited) {
            match recorded.effect {
                _ if last == Some(recorded.action) => continue,
                Effect::Unknown => self.credit(recorded.action, object),
                Effect::None if is_only_refused => {
                    self.doubt(recorded.action, object.id, object.was_never_done())
                }
                Effect::None => continue,
                Effect::Acted | Effect::Replayed => {}
            }
            last = Some(recorded.action);
        }
    }

    fn check_time(&mut self, maker: Call<'_>, object: Object<'_>) {
        let time = object.rows().find_map(Row::time).filter(|_| maker.effect() == Effect::Acted);
        if let Some((time, (first, last))) = time.zip(self.export.reach_of(maker)) {
            let is_near = first <= *time.end() && *time.start() <= last;
            self.far_from_their_calls += if is_near { -1 } else { 1 };
        }
    }

    /// The export contradicts a record if it gives the record's id to another of our actions.
    fn check_key(
        &mut self,
        action: usize,
        named: Option<usize>,
        object: Object<'_>,
    ) -> Option<Difference> {
        let key = self.actions[action].idempotency_key()?;
        if object.keys().next().is_some() {
            *self.keys_agree.get_or_insert(false) |= object.keys().any(|exported| exported == key);
        }
        named.filter(|&named| !object.is_recorded_by(named)).map(|_| Difference {
            field: "idempotency_key".to_owned(),
            recorded: key.to_owned(),
            exported: object
                .keys()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(str::to_owned)
                .collect(),
        })
    }
}
