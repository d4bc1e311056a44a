use std::fmt;

/// What [`Report::reconcile`](crate::verdict::Report::reconcile) found.
#[derive(Clone, Debug)]
pub struct Reconciliation {
    pub(super) ids: Vec<ReconciledId>,
    pub(super) unplaced_rows: u64,
    pub(super) uncompared: u64,
}

impl Reconciliation {
    /// Every id that the export has or should have, sorted.
    pub fn ids(&self) -> &[ReconciledId] {
        &self.ids
    }

    /// How many exported objects have no record and no key, or a key of some other kind than the
    /// records have. While there is one, even a complete export cannot show that nothing was done.
    pub fn unplaced(&self) -> u64 {
        self.unplaced_rows
    }

    /// How many comparisons were not made, since the record lacked the value or had it redacted or
    /// cut.
    pub fn uncompared(&self) -> u64 {
        self.uncompared
    }
}

/// One id of the other system.
#[derive(Clone, Debug)]
pub struct ReconciledId {
    pub(super) external_id: String,
    pub(super) status: IdStatus,
    pub(super) tool: Option<String>,
    pub(super) idempotency_key: Option<String>,
    pub(super) differences: Vec<Difference>,
}

impl ReconciledId {
    /// The id.
    pub fn external_id(&self) -> &str {
        &self.external_id
    }

    /// On which sides it was found.
    pub fn status(&self) -> IdStatus {
        self.status
    }

    /// The tool of its action.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// The key of its action, or else the one that the export gives it.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.idempotency_key.as_deref()
    }

    /// The compared values that differ. A recovered id can have some, too.
    pub fn differences(&self) -> &[Difference] {
        &self.differences
    }

    /// Whether it is on one side only, or a value differs.
    pub fn needs_attention(&self) -> bool {
        !matches!(self.status, IdStatus::Matched | IdStatus::Recovered)
            || !self.differences.is_empty()
    }
}

/// A value on which a record and the export disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The compared field.
    pub field: String,
    /// What the record has.
    pub recorded: String,
    /// What the export has, for each row with the id.
    pub exported: Vec<String>,
}

/// On which sides an id was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IdStatus {
    /// In a record and in the export.
    Matched,
    /// In both, and a compared value differs.
    Mismatch,
    /// In the export only, and its key names one of our actions: the call that timed out after
    /// succeeding.
    Recovered,
    /// No record accounts for it.
    OnlyInExport,
    /// A record says that it acted or replayed, and the export lacks it.
    OnlyInRecords,
}

impl IdStatus {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Mismatch => "mismatch",
            Self::Recovered => "recovered",
            Self::OnlyInExport => "only_in_export",
            Self::OnlyInRecords => "only_in_records",
        }
    }
}

impl fmt::Display for IdStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
