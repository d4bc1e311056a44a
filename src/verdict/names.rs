//! The verdicts and the warnings, with the names that reports give them.

use std::fmt;

use super::Concern;

/// How many times an action happened, as far as the records can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// Certainly not at all.
    Never,
    /// Exactly once.
    Once,
    /// Twice or more.
    Duplicated,
    /// Once, and perhaps more.
    AtLeastOnce,
    /// Perhaps not at all, perhaps once or more.
    Unknown,
}

impl Verdict {
    /// Every verdict, the settled ones first.
    pub const ALL: &[Self] =
        &[Self::Once, Self::Never, Self::Duplicated, Self::AtLeastOnce, Self::Unknown];

    pub(super) fn of(at_least: u64, at_most: u64) -> Self {
        match (at_least, at_most) {
            (0, 0) => Self::Never,
            (0, _) => Self::Unknown,
            (1, 1) => Self::Once,
            (1, _) => Self::AtLeastOnce,
            _ => Self::Duplicated,
        }
    }

    pub(super) fn concern(self) -> Option<Concern> {
        Some(match self {
            Self::Once => return None,
            Self::Never => Concern::Never,
            Self::Duplicated => Concern::Duplicated,
            Self::AtLeastOnce => Concern::AtLeastOnce,
            Self::Unknown => Concern::Unknown,
        })
    }

    /// True for all but `once` and `never`.
    pub fn needs_attention(self) -> bool {
        self.concern().is_some_and(Concern::needs_attention)
    }

    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        self.concern().map_or("once", Concern::as_str)
    }
}

/// What a verdict alone hides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Warning {
    /// Another action that may have acted has the same tool, run, node and arguments: a key made
    /// afresh for each retry.
    KeyChanged,
    /// The same in another run or node, within [`Rules::with_repeat_window`](super::Rules): a
    /// redelivered job.
    Repeated,
    /// One key was sent with different arguments.
    ArgumentsChanged,
    /// It acted, and nothing joins that to the other system.
    NoExternalId,
    /// Some attempt numbers have no record.
    MissingAttempts,
    /// A call is still open.
    InFlight,
    /// The record has no key, and no run and whole arguments to group it by, so it stands alone.
    Unidentified,
    /// It acted with no id, and a complete export has nothing for it.
    OnlyInRecords,
    /// A record or an export contradicts what its [`Resolution`](super::Resolution) says happened.
    Contradicted,
}

impl Warning {
    /// Every warning.
    pub const ALL: &[Self] = &[
        Self::KeyChanged,
        Self::Repeated,
        Self::ArgumentsChanged,
        Self::NoExternalId,
        Self::MissingAttempts,
        Self::InFlight,
        Self::Unidentified,
        Self::OnlyInRecords,
        Self::Contradicted,
    ];

    /// Whether it calls for someone to look, whatever the verdict.
    pub fn needs_attention(self) -> bool {
        self.concern().needs_attention()
    }

    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        self.concern().as_str()
    }

    pub(super) fn concern(self) -> Concern {
        match self {
            Self::KeyChanged => Concern::KeyChanged,
            Self::Repeated => Concern::Repeated,
            Self::ArgumentsChanged => Concern::ArgumentsChanged,
            Self::NoExternalId => Concern::NoExternalId,
            Self::MissingAttempts => Concern::MissingAttempts,
            Self::InFlight => Concern::InFlight,
            Self::Unidentified => Concern::Unidentified,
            Self::OnlyInRecords => Concern::OnlyInRecords,
            Self::Contradicted => Concern::Contradicted,
        }
    }
}

/// A set of warnings.
#[derive(Clone, Copy, Default)]
pub(super) struct Warnings(u32);

impl Warnings {
    pub(super) fn raise_if(&mut self, warning: Warning, holds: bool) {
        self.0 |= u32::from(holds) << warning as u8;
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Warning> {
        Warning::ALL.iter().copied().filter(move |&warning| self.0 >> warning as u8 & 1 == 1)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
