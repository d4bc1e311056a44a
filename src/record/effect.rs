//! A call's effect: whether the other system did the thing.

use std::fmt;
use std::str::FromStr;

/// What an outcome means for the other system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// This call did it.
    Acted,
    /// An earlier call had done it.
    Replayed,
    /// Certainly nothing was done.
    None,
    /// It may have been done.
    Unknown,
}

impl Effect {
    /// Whether the thing is known to be done, by this call or an earlier one.
    pub(crate) fn is_done(self) -> bool {
        matches!(self, Self::Acted | Self::Replayed)
    }

    /// The name that records use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Acted => "acted",
            Self::Replayed => "replayed",
            Self::None => "none",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Effect {
    type Err = ParseEffectError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Acted, Self::Replayed, Self::None, Self::Unknown]
            .into_iter()
            .find(|effect| effect.as_str().eq_ignore_ascii_case(name))
            .ok_or_else(|| ParseEffectError(name.to_owned()))
    }
}

/// A text that is not the name of an [`Effect`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseEffectError(String);

impl fmt::Display for ParseEffectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "found {:?}, expected acted, replayed, none or unknown", self.0)
    }
}

impl std::error::Error for ParseEffectError {}
