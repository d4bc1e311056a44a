//! What the files in a directory are, by their names.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};

use crate::journal::files::names;

/// `app.log`, and what rotation makes of it: `app.log.2.gz`, `app.jsonl-20261225`.
pub(super) fn is_log(name: &str) -> bool {
    let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-' | '_'));
    [".jsonl", ".ndjson", ".log"].iter().any(|ending| name.ends_with(ending))
}

/// An empty directory may be one whose service has not started yet.
pub(crate) fn may_be_journal(dir: &Path) -> Result<bool> {
    let files = files_in(dir)?;
    Ok(files.is_empty() || files.iter().any(|name| names::is_sign_of_a_journal(name)))
}

/// What a journal's directory holds beside the journal.
pub(crate) fn other_files(dir: &Path) -> Result<Vec<String>> {
    let mut files = files_in(dir)?;
    files.retain(|name| !names::is_in_a_journal(name) && name != names::RESOLUTIONS);
    Ok(files)
}

pub(super) fn files_in(dir: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(dir).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot list {}", dir.display()))?;
    let mut names: Vec<_> =
        entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    Ok(names)
}
