use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::files::Directory;
use super::retention::Retention;
use super::{Journal, Upkeep, Writer, recovery};
use crate::Error;

/// The settings of a [`Journal`].
///
/// ```
/// use std::time::Duration;
/// use tracing_tool_audit::Journal;
///
/// # let dir = tempfile::tempdir()?;
/// let journal = Journal::builder()
///     .with_strict_sync(true)
///     .with_max_age(Duration::from_hours(24 * 90))
///     .open(&dir)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(super) strict: bool,
    pub(super) memory_map: bool,
    pub(super) segment_bytes: u64,
    pub(super) retention: Retention,
    mode: u32,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            strict: false,
            memory_map: true,
            segment_bytes: 64 << 20,
            retention: Retention::default(),
            mode: 0o600,
        }
    }
}

impl Builder {
    /// Syncs to the disk before a call proceeds, at each value that it records and before its
    /// close returns, so that a power loss loses nothing. Concurrent calls share a sync.
    ///
    /// By default the journal syncs about once a second, and a power loss can cost that second.
    pub fn with_strict_sync(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Whether the file of calls in flight may be mapped into memory, which makes a call several
    /// times cheaper. By default it is, on Linux with ext4, XFS or tmpfs, unless syncing is strict.
    ///
    /// Turn it off if anything might shorten the journal's files while the service runs, as
    /// `truncate` and logrotate's `copytruncate` do: that kills a process that has one mapped.
    pub fn with_memory_map(mut self, memory_map: bool) -> Self {
        self.memory_map = memory_map;
        self
    }

    /// Begins a new segment rather than let one grow past this size. The default is 64 MiB.
    pub fn with_segment_bytes(mut self, bytes: u64) -> Self {
        self.segment_bytes = bytes;
        self
    }

    /// Deletes segments that were last written longer ago than this. By default nothing is deleted.
    ///
    /// Retention never takes a segment that is being written, that a forwarder has yet to deliver,
    /// or whose writer died and is not recovered yet. A running writer's are left to that writer.
    pub fn with_max_age(mut self, age: Duration) -> Self {
        self.retention.max_age = Some(age);
        self
    }

    /// Deletes the oldest segments while all of them together are larger than this, with the
    /// exceptions of [`with_max_age`](Self::with_max_age).
    pub fn with_max_bytes(mut self, bytes: u64) -> Self {
        self.retention.max_bytes = Some(bytes);
        self
    }

    /// The Unix permissions of the files, whatever the umask. The default is `0o600`.
    ///
    /// With `0o640` the group can read, as a Collector or the command needs to. With `0o660` it can
    /// also write, recover and forward. A directory that the journal creates gets the same.
    pub fn with_mode(mut self, mode: u32) -> Self {
        self.mode = mode & 0o666 | 0o600;
        self
    }

    /// Opens the directory as [`Journal::open`] does.
    pub fn open(self, dir: impl AsRef<Path>) -> Result<Journal, Error> {
        let dir = Directory::new(dir.as_ref(), self.mode)?;
        let writer = Writer::start(dir, self)?;
        // Another process's remains must not keep this one from recording.
        recovery::recover(writer.dir()).into_iter().for_each(|error| writer.note(error));
        Ok(Journal(Arc::new(Upkeep::start(writer)?)))
    }
}
