//! A log file that never ends: it grows, and now and then is rotated.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

const PAUSE: Duration = Duration::from_millis(100);
const REMEMBERED_BYTES: usize = 256;

pub(super) struct Tail<F> {
    path: PathBuf,
    file: File,
    /// What was read last. If that is no longer there, the file was emptied, even if it has grown since.
    last_bytes: Vec<u8>,
    /// Called when the end is first reached.
    caught_up: Option<F>,
}

impl<F: FnOnce()> Tail<F> {
    pub(super) fn open(path: &Path, caught_up: F) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            file: File::open(path)?,
            last_bytes: Vec::new(),
            caught_up: Some(caught_up),
        })
    }

    fn read_on(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        self.last_bytes.extend_from_slice(&buffer[read.saturating_sub(REMEMBERED_BYTES)..read]);
        self.last_bytes.drain(..self.last_bytes.len().saturating_sub(REMEMBERED_BYTES));
        Ok(read)
    }

    fn was_emptied(&mut self) -> io::Result<bool> {
        let mut there = Vec::new();
        self.file.seek(SeekFrom::Current(-(self.last_bytes.len() as i64)))?;
        self.file.by_ref().take(self.last_bytes.len() as u64).read_to_end(&mut there)?;
        Ok(there != self.last_bytes)
    }

    /// The file that has taken its name. While that is empty, the service may still write to this one.
    fn successor(&self) -> io::Result<Option<File>> {
        let Ok(named) = File::open(&self.path) else { return Ok(None) };
        let is_another =
            Handle::from_file(named.try_clone()?)? != Handle::from_file(self.file.try_clone()?)?;
        Ok((is_another && named.metadata()?.len() > 0).then_some(named))
    }
}

impl<F: FnOnce()> Read for Tail<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            // Asked first, so that all that went into this file before then is still read.
            let successor = self.successor()?;
            if self.was_emptied()? {
                self.file.rewind()?;
            } else if let read @ 1.. = self.read_on(buffer)? {
                return Ok(read);
            } else if let Some(successor) = successor {
                self.file = successor;
            } else {
                self.caught_up.take().into_iter().for_each(|caught_up| caught_up());
                std::thread::sleep(PAUSE);
                continue;
            }
            // The old file's last line ends here, whole or not.
            self.last_bytes.clear();
            return (&b"\n"[..]).read(buffer);
        }
        Ok(0)
    }
}
