//! Why the forwarder stopped delivering, which decides when it tries again.

use std::time::Duration;

use crate::Error;

/// Why a turn ended with records still to deliver.
pub(super) enum Halt {
    /// Nothing is wrong: another forwarder has the turn, or this one has to stop.
    NotNow,
    /// It may pass, after the time that the Collector asked for.
    Temporary(Error, Duration),
    /// Somebody has to mend something, so a flush need not wait.
    NeedsRepair(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::NeedsRepair(error)
    }
}
