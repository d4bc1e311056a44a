//! An offset in a segment, with enough to notice that the segment has since been replaced.
//!
//! It remembers the line before the offset and not the file's identity, so it stays valid in a
//! journal that was restored or moved to another disk.

use std::collections::BTreeMap;
use std::path::PathBuf;

use twox_hash::XxHash3_64;

use super::{Line, Lines, SegmentName};
use crate::Error;

/// A segment that has no position is read from its start.
pub(crate) type Positions = BTreeMap<SegmentName, Position>;

/// The default is a segment's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    /// The length and XXH3-64 of the line that ends at `offset`.
    pub(super) last_line: (u64, u64),
}

impl Position {
    pub(crate) fn after(line: Line<'_>) -> Self {
        let last_line = (line.length, XxHash3_64::oneshot(line.bytes));
        Self { offset: line.offset + line.length, last_line }
    }

    /// For a bare offset, of which it is only known that a newline comes before it.
    pub(crate) fn at(offset: u64) -> Self {
        let after_newline = |offset| Self::after(Line { bytes: b"\n", offset, length: 1 });
        offset.checked_sub(1).map(after_newline).unwrap_or_default()
    }

    /// The lines from here on. `None` if the segment is gone, or holds something else before here.
    pub(crate) fn open(self, path: PathBuf) -> Result<Option<Lines>, Error> {
        let start = self.offset.saturating_sub(self.last_line.0);
        let Some(mut lines) = Lines::open(path, start)? else { return Ok(None) };
        let holds = self.offset == 0 || lines.read()?.map(Self::after) == Some(self);
        Ok(holds.then_some(lines))
    }
}
