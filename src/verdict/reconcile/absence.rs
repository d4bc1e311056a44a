//! When the lack of a row proves that nothing more was done.

use foldhash::HashMap;

use super::Export;
use super::join::Evidence;
use crate::verdict::Action;
use crate::verdict::action::in_order;

/// What a complete export showed of an action's calls that were in doubt.
///
/// All but the first are reasons why the export need not have held what they did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Absence {
    /// Whatever the action did is in the export, so its bounds are exact.
    Proven,
    /// The action has no key to look for.
    NoKey,
    /// A call is still open.
    StillOpen,
    /// Some call has no time, or its record is damaged.
    NoTimes,
    /// A call, with or without a record, may lie before the export begins.
    TooEarly,
    /// The action's last known moment is within the [lag](Export::with_lag) of the export's end.
    TooRecent,
    /// Some rows could be any action's: see [`unplaced`](super::Reconciliation::unplaced).
    UnplacedRows,
    /// A row may be this action's, and cannot be counted.
    PossibleRow,
    /// The export lacks an id that the action is known to have made.
    RecordedIdMissing,
}

impl Absence {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::NoKey => "no_key",
            Self::StillOpen => "still_open",
            Self::NoTimes => "no_times",
            Self::TooEarly => "too_early",
            Self::TooRecent => "too_recent",
            Self::UnplacedRows => "unplaced_rows",
            Self::PossibleRow => "possible_row",
            Self::RecordedIdMissing => "recorded_id_missing",
        }
    }

    /// `has_unplaced_rows` is of the rows that could be this action's although no key says so.
    pub(super) fn of(
        action: Action<'_>,
        export: &Export,
        found: &Evidence,
        has_unplaced_rows: bool,
    ) -> Self {
        let has_window = export.since.or(export.until).is_some();
        let lacks_times =
            has_window && action.recorded_calls().any(|call| call.started_at().is_none());
        let last_effect = action.ended_at().and_then(|end| end.checked_add(export.lag));
        if action.recorded_calls().any(|call| call.is_open()) {
            Self::StillOpen
        } else if lacks_times {
            Self::NoTimes
        } else if !in_order(export.since, action.started_at())
            || (export.since.is_some() && may_have_begun_unrecorded(action))
        {
            Self::TooEarly
        } else if export.until.is_some() && (last_effect.is_none() || last_effect > export.until) {
            Self::TooRecent
        } else if found.is_mentioned || found.uncounted_rows + found.failed_rows > 0 {
            Self::PossibleRow
        } else if has_unplaced_rows {
            Self::UnplacedRows
        } else if found.lacks_recorded_id {
            Self::RecordedIdMissing
        } else {
            Self::Proven
        }
    }
}

/// Whether some attempt has no first attempt of its own on record before it.
fn may_have_begun_unrecorded(action: Action<'_>) -> bool {
    let mut seen = HashMap::<u64, u64>::default();
    action.recorded_calls().filter_map(|call| call.attempt()).filter(|&number| number > 0).any(
        |number| {
            *seen.entry(number).or_default() += 1;
            seen[&number] > seen.get(&1).copied().unwrap_or(0)
        },
    )
}
