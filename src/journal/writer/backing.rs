//! The bytes of the in-flight file.
//!
//! A store into a mapped file survives `kill -9` as a write does, at a small part of the cost. But
//! where a write would fail, a store kills the process. So the file is mapped only on file systems
//! that overwrite in place, and only as far as it has been written.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::journal::files::Directory;

pub(super) struct Backing {
    pub(super) file: Arc<File>,
    bytes: Bytes,
}

enum Bytes {
    #[cfg(target_os = "linux")]
    Mapped(memmap2::MmapMut),
    /// A copy, each change to which is written out.
    Written(Vec<u8>),
}

impl Backing {
    pub(super) fn create(
        dir: &Directory,
        path: &Path,
        contents: &[u8],
        may_map: bool,
    ) -> io::Result<Self> {
        dir.create_file(path)?;
        let fill = || {
            let mut file = File::options().read(true).write(true).open(path)?;
            file.write_all(contents)?;
            let bytes = if may_map { mapped(&file, contents.len())? } else { None };
            Ok(Self {
                file: Arc::new(file),
                bytes: bytes.unwrap_or_else(|| Bytes::Written(contents.to_vec())),
            })
        };
        fill().inspect_err(|_| drop(std::fs::remove_file(path)))
    }

    pub(super) fn contents(&self) -> &[u8] {
        match &self.bytes {
            #[cfg(target_os = "linux")]
            Bytes::Mapped(map) => map,
            Bytes::Written(copy) => copy,
        }
    }

    #[inline]
    pub(super) fn change(
        &mut self,
        range: Range<usize>,
        change: impl FnOnce(&mut [u8]),
    ) -> io::Result<()> {
        match &mut self.bytes {
            #[cfg(target_os = "linux")]
            Bytes::Mapped(map) => change(&mut map[range]),
            Bytes::Written(copy) => {
                change(&mut copy[range.clone()]);
                write_at(&self.file, range.start, &copy[range])?;
            }
        }
        Ok(())
    }

    /// Writes real zeros, so that a full disk fails this call and not a later store.
    pub(super) fn grow_to(&mut self, size: usize) -> io::Result<()> {
        let length = self.contents().len();
        write_at(&self.file, length, &vec![0; size - length])?;
        match &mut self.bytes {
            #[cfg(target_os = "linux")]
            Bytes::Mapped(old) => *old = map(&self.file, size)?,
            Bytes::Written(copy) => copy.resize(size, 0),
        }
        Ok(())
    }
}

#[cfg(unix)]
fn write_at(file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset as u64)
}

#[cfg(not(unix))]
fn write_at(mut file: &File, offset: usize, bytes: &[u8]) -> io::Result<()> {
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset as u64))?;
    file.write_all(bytes)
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
