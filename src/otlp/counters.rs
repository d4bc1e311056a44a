//! What a forwarder has delivered, set aside, retried and missed.

/// A forwarder's counts since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Records that the Collector has accepted.
    pub delivered: u64,
    /// Records that the Collector refused for good, and lines that are no record. They are kept in
    /// the file `<name>.set-aside` of the journal.
    pub set_aside: u64,
    /// Tries that failed, and whose records wait in the journal.
    pub retries: u64,
    /// Segments that were deleted or changed while they held records that were not delivered.
    pub missed_segments: u64,
}
