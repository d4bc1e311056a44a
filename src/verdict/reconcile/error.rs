//! Why a reconciliation is refused.

use std::fmt;

/// Why records and an export cannot be joined without a guess.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReconcileError {
    /// These tools all act, and the export does not say which of them it speaks for.
    SeveralTools(Vec<String>),
    /// The export is said to be complete, but not up to when.
    CompleteUntilWhen,
    /// No record of an exported id has a value for this compared field.
    NoSuchField(String),
}

impl fmt::Display for ReconcileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SeveralTools(tools) => write!(
                f,
                "an export speaks for one system, and the records hold several tools that act: {}",
                tools.join(", ")
            ),
            Self::CompleteUntilWhen => {
                f.write_str("an export is complete only up to the time at which it was taken")
            }
            Self::NoSuchField(field) => {
                write!(f, "no record of an exported id has a value for {field:?}")
            }
        }
    }
}

impl std::error::Error for ReconcileError {}
