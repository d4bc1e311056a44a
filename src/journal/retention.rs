use std::time::{Duration, SystemTime};

use super::files::cursor::Cursor;
use super::files::{Directory, SegmentName, if_present, remove};
use crate::Error;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Retention {
    pub(super) max_age: Option<Duration>,
    pub(super) max_bytes: Option<u64>,
}

impl Retention {
    /// Deletes what is due, of writers that have finished and of this one before `current`.
    pub(super) fn apply(self, dir: &Directory, current: &SegmentName) -> Result<(), Error> {
        if self.max_age.is_none() && self.max_bytes.is_none() {
            return Ok(());
        }
        let listing = dir.list()?;
        // A cursor that cannot be read may be owed anything, so nothing is deleted.
        let cursors =
            listing.cursors.iter().map(|path| Cursor::read(path)).collect::<Result<Vec<_>, _>>()?;
        let now = SystemTime::now();
        let mut segments = Vec::new();
        for name in listing.segments {
            // Asked first, so that the length of a finished writer's segment is its final one.
            let is_closed = match name.writer == current.writer {
                true => name.number < current.number,
                false => dir.is_finished(&name.writer),
            };
            let path = dir.segment(&name);
            if let Some(file) = if_present(path.metadata(), "look at", &path)? {
                segments.push((file.modified().unwrap_or(now), name, file.len(), is_closed));
            }
        }
        segments.sort();

        let mut total: u64 = segments.iter().map(|(_, _, length, _)| length).sum();
        for (written, name, length, is_closed) in segments {
            let age = now.duration_since(written).unwrap_or_default();
            let is_due = self.max_age.is_some_and(|max| age > max)
                || self.max_bytes.is_some_and(|max| total > max);
            if is_due && is_closed && cursors.iter().all(|cursor| cursor.delivered(&name) >= length)
            {
                remove(&dir.segment(&name))?;
                total -= length;
            }
        }
        Ok(())
    }
}
