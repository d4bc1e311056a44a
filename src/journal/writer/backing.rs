//! The bytes of the in-flight file: a copy whose changes are written out, or a memory map.
//!
//! A store into a mapped file survives `kill -9` as a write does, at a small part of the cost. But
//! where a write would fail, a store kills the process. So the file is mapped only on request, on
//! file systems that overwrite in place, and only as far as it has been written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::journal::files::{Directory, length_if_at, liveness};

pub(super) struct Backing {
    pub(super) file: Arc<File>,
    bytes: Bytes,
}

enum Bytes {
    #[cfg(target_os = "linux")]
    Mapped(memmap2::MmapMut),
    Copied(Vec<u8>),
}

impl Backing {
    /// Makes the file whole, in place of any that is at `path`.
    pub(super) fn create(
        dir: &Directory,
        path: &Path,
        contents: &[u8],
        may_map: bool,
    ) -> io::Result<Self> {
        let draft = dir.draft(path);
        let _ = fs::remove_file(&draft);
        dir.create_file(&draft)?;
        let fill = || {
            let mut file = File::options().read(true).write(true).open(&draft)?;
            file.write_all(contents)?;
            liveness::hold_in_flight(&file)?;
            let bytes = if may_map { mapped(&file, contents.len())? } else { None };
            fs::rename(&draft, path)?;
            Ok(Self {
                file: Arc::new(file),
                bytes: bytes.unwrap_or_else(|| Bytes::Copied(contents.to_vec())),
            })
        };
        fill().inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    pub(super) fn contents(&self) -> &[u8] {
        match &self.bytes {
            #[cfg(target_os = "linux")]
            Bytes::Mapped(map) => map,
            Bytes::Copied(copy) => copy,
        }
    }

    /// Whether the file at `path` is still this one, at its full length.
    pub(super) fn is_intact(&self, path: &Path) -> bool {
        length_if_at(&self.file, path).is_some_and(|length| length >= self.contents().len() as u64)
    }

    /// Says whether the change has yet to be written to the file.
    #[inline]
    pub(super) fn change(&mut self, range: Range<usize>, change: impl FnOnce(&mut [u8])) -> bool {
        match &mut self.bytes {
            #[cfg(target_os = "linux")]
            Bytes::Mapped(map) => change(&mut map[range]),
            Bytes::Copied(copy) => change(&mut copy[range]),
        }
        matches!(self.bytes, Bytes::Copied(_))
    }

    /// Writes wherever the file differs from the copy, whatever the cause. Says whether it did.
    pub(super) fn write_out(&self) -> io::Result<bool> {
        let mut has_written = false;
        if matches!(self.bytes, Bytes::Copied(_)) {
            let mut stored = [0; 8192];
            for (index, wanted) in self.contents().chunks(stored.len()).enumerate() {
                let offset = index * stored.len();
                let read = read_at(&self.file, offset, &mut stored)?;
                if !stored[..read].starts_with(wanted) {
                    write_at(&self.file, offset, wanted)?;
                    has_written = true;
                }
            }
        }
        Ok(has_written)
    }

    /// Writes real zeros, so that a full disk fails this call and not a later store.
    pub(super) fn grow_to(&mut self, size: usize) -> io::Result<()> {
        let length = self.contents().len();
        write_at(&self.file, length, &vec![0; size - length])?;
        match &mut self.bytes {
            #[cfg(target_os = "linux")]
            Bytes::Mapped(old) => *old = map(&self.file, size)?,
            Bytes::Copied(copy) => copy.resize(size, 0),
        }
        Ok(())
    }
}

#[cfg(unix)]
pub(super) fn write_at(file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset as u64)
}

#[cfg(unix)]
fn read_at(file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, bytes, offset as u64)
}

#[cfg(windows)]
pub(super) fn write_at(file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    let written = std::os::windows::fs::FileExt::seek_write(file, bytes, offset as u64)?;
    if written == bytes.len() { Ok(()) } else { Err(io::ErrorKind::WriteZero.into()) }
}

#[cfg(windows)]
fn read_at(file: &File, offset: usize, bytes: &mut [u8]) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, bytes, offset as u64)
}

#[cfg(not(any(unix, windows)))]
pub(super) fn write_at(_: &File, _: usize, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(any(unix, windows)))]
fn read_at(_: &File, _: usize, _: &mut [u8]) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
fn mapped(_: &File, _: usize) -> io::Result<Option<Bytes>> {
    Ok(None)
}

#[cfg(target_os = "linux")]
fn mapped(file: &File, size: usize) -> io::Result<Option<Bytes>> {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const TMPFS: u32 = 0x0102_1994;
    let kind = rustix::fs::fstatfs(file).ok().and_then(|system| u32::try_from(system.f_type).ok());
    matches!(kind, Some(EXT4 | XFS | TMPFS)).then(|| map(file, size).map(Bytes::Mapped)).transpose()
}

#[cfg(target_os = "linux")]
fn map(file: &File, size: usize) -> io::Result<memmap2::MmapMut> {
    // SAFETY: this writer made the file under its own random id, and has written `size` bytes to
    // it. While the writer's lock is held, this crate's other processes only read it, and the
    // manual forbids shortening it.
    unsafe { memmap2::MmapOptions::new().len(size).map_mut(file) }
}
