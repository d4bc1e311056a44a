//! A log file that grows, whatever it is renamed to, and ends only when it is deleted.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use same_file::Handle;

const PAUSE: Duration = Duration::from_millis(100);
const REMEMBERED_BYTES: usize = 256;

pub(super) struct Tail<F> {
    log: Arc<Handle>,
    /// What was read last. If that is no longer there, the file was emptied, even if it has grown since.
    last_bytes: Vec<u8>,
    /// Called when the end is first reached.
    caught_up: Option<F>,
}

impl<F: FnOnce()> Tail<F> {
    pub(super) fn new(log: Arc<Handle>, caught_up: F) -> Self {
        Self { log, last_bytes: Vec::new(), caught_up: Some(caught_up) }
    }

    fn read_on(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.log.as_file().read(buffer)?;
        self.last_bytes.extend_from_slice(&buffer[read.saturating_sub(REMEMBERED_BYTES)..read]);
        self.last_bytes.drain(..self.last_bytes.len().saturating_sub(REMEMBERED_BYTES));
        Ok(read)
    }

    fn was_emptied(&self) -> io::Result<bool> {
        let (mut file, mut there) = (self.log.as_file(), Vec::new());
        file.seek(SeekFrom::Current(-(self.last_bytes.len() as i64)))?;
        file.take(self.last_bytes.len() as u64).read_to_end(&mut there)?;
        Ok(there != self.last_bytes)
    }
}

impl<F: FnOnce()> Read for Tail<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            // Asked first, so that all that went into the file before then is still read.
            let is_deleted = is_deleted(&self.log);
            if self.was_emptied()? {
                self.log.as_file().rewind()?;
                self.last_bytes.clear();
                // The old last line ends here, whole or not.
                return (&b"\n"[..]).read(buffer);
            }
            let read = self.read_on(buffer)?;
            if read > 0 || is_deleted {
                return Ok(read);
            }
            self.caught_up.take().into_iter().for_each(|caught_up| caught_up());
            std::thread::sleep(PAUSE);
        }
        Ok(0)
    }
}

#[cfg(unix)]
pub(super) fn is_deleted(log: &Handle) -> bool {
    use std::os::unix::fs::MetadataExt;
    log.as_file().metadata().is_ok_and(|file| file.nlink() == 0)
}

#[cfg(not(unix))]
pub(super) fn is_deleted(_: &Handle) -> bool {
    false
}
