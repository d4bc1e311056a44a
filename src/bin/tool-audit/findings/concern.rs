use clap::ValueEnum;
use clap::builder::PossibleValue;

/// Something that a report can find, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Concern {
    Duplicated,
    KeyChanged,
    Repeated,
    Mismatch,
    OnlyInRecords,
    OnlyInExport,
    ArgumentsChanged,
    AtLeastOnce,
    Unknown,
    Gaps,
    Damaged,
    InFlight,
    MissingAttempts,
    NoExternalId,
    Unidentified,
}

use Concern::*;

const ALL: [Concern; 15] = [
    Duplicated,
    KeyChanged,
    Repeated,
    Mismatch,
    OnlyInRecords,
    OnlyInExport,
    ArgumentsChanged,
    AtLeastOnce,
    Unknown,
    Gaps,
    Damaged,
    InFlight,
    MissingAttempts,
    NoExternalId,
    Unidentified,
];

impl Concern {
    pub(super) const NEEDING_ATTENTION: &[Self] = ALL.split_at(InFlight as usize).0;

    pub(crate) const WARNINGS: [Self; 7] = [
        KeyChanged,
        Repeated,
        ArgumentsChanged,
        InFlight,
        MissingAttempts,
        NoExternalId,
        Unidentified,
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        ALL.into_iter().find(|concern| concern.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Duplicated => "duplicated",
            KeyChanged => "key_changed",
            Repeated => "repeated",
            Mismatch => "mismatch",
            OnlyInRecords => "only_in_records",
            OnlyInExport => "only_in_export",
            ArgumentsChanged => "arguments_changed",
            AtLeastOnce => "at_least_once",
            Unknown => "unknown",
            Gaps => "gaps",
            Damaged => "damaged",
            InFlight => "in_flight",
            MissingAttempts => "missing_attempts",
            NoExternalId => "no_external_id",
            Unidentified => "unidentified",
        }
    }

    /// Whether something is known to be wrong, rather than not known to be right.
    pub(crate) fn is_grave(self) -> bool {
        self < AtLeastOnce
    }

    /// What a warning adds to an action's story.
    pub(super) fn remark(self) -> Option<&'static str> {
        Some(match self {
            KeyChanged => "another action of this run and node has the same arguments",
            Repeated => "another run or node did the same at about the same time",
            ArgumentsChanged => "its key was sent with different arguments",
            InFlight => "a call is still open",
            MissingAttempts => "some attempts have no record",
            NoExternalId => "it acted and recorded no id",
            Unidentified => "it has no key, so its retries cannot be told",
            _ => return None,
        })
    }

    pub(super) fn what_to_check(self) -> &'static str {
        match self {
            Duplicated => {
                "Undo the extra in the other system, then find out why nothing stopped it."
            }
            KeyChanged => {
                "See whether the other system has both, and whether the key is made afresh for each retry."
            }
            Repeated => {
                "See whether the other system has both, and whether the job was delivered twice."
            }
            Mismatch => "Find out which side is right, and whether it was edited later.",
            OnlyInRecords => "Look the id up: it was deleted, or the export does not cover it.",
            OnlyInExport => {
                "Find out who made it: a person, another service, or a call whose record is elsewhere."
            }
            ArgumentsChanged => {
                "See which arguments the other system applied: a replay ignores the later ones."
            }
            AtLeastOnce => {
                "Look for a second one in the other system, or reconcile with its export."
            }
            Unknown => {
                "Look for it in the other system before trying again, or reconcile with its export."
            }
            Gaps => {
                "Read more of that process's log; failing that, it was killed or the calls are still open."
            }
            Damaged => "Look at the line: it may be the only trace of a call.",
            InFlight | MissingAttempts | NoExternalId | Unidentified => "",
        }
    }
}

impl ValueEnum for Concern {
    fn value_variants<'a>() -> &'a [Self] {
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}
