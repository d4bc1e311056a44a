//! What `verify` can find wrong, or be unsure of. A seal is named by its sequence number.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Error;

/// Proof that the journal is not as it was sealed.
#[derive(Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Fault {
    /// These `lines` of `file`, which these `seals` added, came to `harm`.
    Lines { file: String, lines: RangeInclusive<u64>, seals: RangeInclusive<u64>, harm: Harm },
    /// The signature of `seal` does not fit its text.
    Forged { seal: u64 },
    /// `seal` stands `after` one that it was not made after. 0 is the start of the file.
    OutOfChain { seal: u64, after: u64 },
    /// The seals end at `last`, and `anchor` is a later one.
    RolledBack { last: u64, anchor: u64 },
    /// The journal does not have the seal that is this `anchor`.
    Replaced { anchor: u64 },
    /// This `anchor` is of another `journal`, or the seals were begun anew.
    OtherJournal { anchor: u64, journal: String },
}

/// What happened to some lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// They hash to something else.
    Changed,
    /// The file ends before the last of them.
    Cut,
    /// The file is gone, and was at most this old.
    Removed(Duration),
    /// Later lines are sealed and these are not.
    PassedOver,
}

/// Why something could not be checked.
#[derive(Debug)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Doubt {
    /// The journal has no seal.
    NoSeal,
    /// Seals or anchors are signed by this `key`, which was not given.
    UnknownKey { key: String },
    /// The signature of this `anchor` does not fit its text.
    ForgedAnchor { anchor: u64 },
    /// A file's last anchor is torn, and is not the beginning of one of the journal's seals.
    TornAnchor,
    /// A file could not be read.
    Unreadable(Error),
}
