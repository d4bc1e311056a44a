use std::fmt;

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
    pub(super) fn of(at_least: u64, at_most: u64) -> Self {
        match (at_least, at_most) {
            (0, 0) => Self::Never,
            (0, _) => Self::Unknown,
            (1, 1) => Self::Once,
            (1, _) => Self::AtLeastOnce,
            _ => Self::Duplicated,
        }
    }

    /// True for all but `once` and `never`.
    pub fn needs_attention(self) -> bool {
        !matches!(self, Self::Never | Self::Once)
    }

    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Never => "never",
            Self::Once => "once",
            Self::Duplicated => "duplicated",
            Self::AtLeastOnce => "at_least_once",
            Self::Unknown => "unknown",
        }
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
}

impl Warning {
    const ALL: [Self; 7] = [
        Self::KeyChanged,
        Self::Repeated,
        Self::ArgumentsChanged,
        Self::NoExternalId,
        Self::MissingAttempts,
        Self::InFlight,
        Self::Unidentified,
    ];

    /// True for those that point to a duplicate, or to a call that was wrongly taken for one.
    pub fn needs_attention(self) -> bool {
        matches!(self, Self::KeyChanged | Self::Repeated | Self::ArgumentsChanged)
    }

    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::KeyChanged => "key_changed",
            Self::Repeated => "repeated",
            Self::ArgumentsChanged => "arguments_changed",
            Self::NoExternalId => "no_external_id",
            Self::MissingAttempts => "missing_attempts",
            Self::InFlight => "in_flight",
            Self::Unidentified => "unidentified",
        }
    }
}

/// A set of warnings.
#[derive(Clone, Copy, Default)]
pub(super) struct Warnings(u8);

impl Warnings {
    pub(super) fn raise_if(&mut self, warning: Warning, holds: bool) {
        self.0 |= u8::from(holds) << warning as u8;
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Warning> {
        Warning::ALL.into_iter().filter(move |&warning| self.0 >> warning as u8 & 1 == 1)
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
