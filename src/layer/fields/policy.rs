//! The layer's settings that decide what a record says, and their defaults.

use wildmatch::WildMatch;

use super::Mapping;
use crate::Vocabulary;
use crate::privacy::{DEFAULT_LINE_BYTES, Pseudonyms, Secrets};

/// The settings that decide what a record says.
#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) read_only: Vec<WildMatch>,
    pub(crate) inherited: Vec<String>,
    pub(crate) secrets: Secrets,
    pub(crate) pseudonyms: Option<Pseudonyms>,
    pub(crate) keep_arguments: bool,
    pub(crate) keep_fields: bool,
    pub(crate) max_line_bytes: usize,
}

impl Policy {
    pub(crate) fn inherits(&self, field: &str) -> bool {
        self.inherited.iter().any(|name| name == field)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mappings: Vec::new(),
            vocabulary: Vocabulary::new(),
            read_only: Vec::new(),
            inherited: Vec::new(),
            secrets: Secrets::default(),
            pseudonyms: None,
            keep_arguments: true,
            keep_fields: true,
            max_line_bytes: DEFAULT_LINE_BYTES,
        }
    }
}
