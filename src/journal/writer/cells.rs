//! A writer's in-flight file, mapped into memory: a store into it survives `kill -9` as a write
//! does, at a small part of the cost.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};

use memmap2::{MmapMut, MmapOptions};

use crate::Error;
use crate::error::AtPath;
use crate::journal::files::in_flight::{self, HEADER_LENGTH};
use crate::journal::files::{Directory, remove};

const FIRST_SIZE: usize = 8 * 1024;
const MOST_GROWTH: usize = 1 << 20;
const SMALLEST_CELL: usize = 512;

/// Where one call's entries are.
///
/// An entry is never changed in place. The first stays until the call closes, so a reader that
/// races the writer through the file cannot miss the call.
#[derive(Default)]
pub(crate) struct Ticket {
    first: Option<Cell>,
    latest: Option<Cell>,
    revision: u32,
}

#[derive(Clone, Copy)]
struct Cell {
    offset: usize,
    length: usize,
}

/// A power of two, with room for the NUL that parts an entry from the next.
fn cell_size(length: usize) -> usize {
    (length + 1).next_power_of_two().max(SMALLEST_CELL)
}

pub(super) struct Cells {
    path: PathBuf,
    file: Arc<File>,
    map: MmapMut,
    /// Where the part that was never handed out begins.
    fresh: usize,
    /// Offsets, by the logarithm of the cell's size.
    free: [Vec<usize>; usize::BITS as usize],
    in_use: usize,
    dirty: bool,
    /// The size that the file could not grow by.
    starved: Option<usize>,
}

impl Cells {
    pub(super) fn create(dir: &Directory, writer: &str) -> Result<Self, Error> {
        let path = dir.in_flight(writer);
        let (file, map) = create(dir, &path, &[0; FIRST_SIZE])?;
        let free = std::array::from_fn(|_| Vec::new());
        Ok(Self { path, file, map, fresh: 0, free, in_use: 0, dirty: false, starved: None })
    }

    pub(super) fn put(
        &mut self,
        ticket: &mut Ticket,
        segment: u32,
        line: &str,
    ) -> Result<(), Error> {
        let length = HEADER_LENGTH + line.len();
        let cell = Cell { offset: self.allocate(cell_size(length))?, length };
        ticket.revision = ticket.revision.saturating_add(1);
        in_flight::write(&mut self.map[cell.offset..][..length], ticket.revision, segment, line);
        (self.in_use, self.dirty) = (self.in_use + 1, true);
        // A kill must not find the old entry cleared before the new one is whole.
        compiler_fence(Ordering::SeqCst);
        let place = if ticket.first.is_none() { &mut ticket.first } else { &mut ticket.latest };
        if let Some(outdated) = place.replace(cell) {
            self.release(outdated);
        }
        Ok(())
    }

    pub(super) fn clear(&mut self, ticket: Ticket) {
        ticket.first.into_iter().chain(ticket.latest).for_each(|cell| self.release(cell));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.in_use == 0
    }

    /// The file, if it has changed since it was last asked for.
    pub(super) fn take_unsynced(&mut self) -> Option<(Arc<File>, PathBuf)> {
        if !std::mem::take(&mut self.dirty) {
            return None;
        }
        // Only Linux promises that syncing a file covers its mappings.
        if !cfg!(target_os = "linux") {
            let _ = self.map.flush();
        }
        Some((Arc::clone(&self.file), self.path.clone()))
    }

    /// Makes the file again if it is gone, and grows it if that had failed.
    pub(super) fn repair(&mut self, dir: &Directory) -> Result<(), Error> {
        if !self.path.exists() {
            (self.file, self.map) = create(dir, &self.path, &self.map)?;
            self.dirty = true;
        }
        match self.starved {
            Some(size) => self.grow(size),
            None => Ok(()),
        }
    }

    fn allocate(&mut self, size: usize) -> Result<usize, Error> {
        if let Some(offset) = self.free[size.ilog2() as usize].pop() {
            return Ok(offset);
        }
        if self.fresh + size > self.map.len() {
            self.grow(size)?;
        }
        self.fresh += size;
        Ok(self.fresh - size)
    }

    fn release(&mut self, cell: Cell) {
        self.map[cell.offset..][..cell.length].fill(0);
        self.free[cell_size(cell.length).ilog2() as usize].push(cell.offset);
        (self.in_use, self.dirty) = (self.in_use - 1, true);
    }

    /// Writes real zeros: a full disk then fails this call, where a hole would kill the process
    /// at its first store.
    #[cold]
    fn grow(&mut self, needed: usize) -> Result<(), Error> {
        let size = self.map.len() + self.map.len().min(MOST_GROWTH).max(needed);
        let grow = || {
            let lacking = (size as u64).saturating_sub(self.file.metadata()?.len());
            (&*self.file).write_all(&vec![0; lacking as usize])?;
            map(&self.file, size)
        };
        let grown = grow().at("grow", &self.path);
        self.starved = grown.is_err().then_some(needed);
        self.map = grown?;
        Ok(())
    }
}

fn create(dir: &Directory, path: &Path, contents: &[u8]) -> Result<(Arc<File>, MmapMut), Error> {
    let mut file = dir.create_file(path).at("create", path)?;
    let mapped =
        file.write_all(contents).and_then(|()| map(&file, contents.len())).at("write", path);
    if mapped.is_err() {
        remove(path)?;
    }
    Ok((Arc::new(file), mapped?))
}

fn map(file: &File, size: usize) -> io::Result<MmapMut> {
    // SAFETY: this writer made the file under its own random id, and has written `size` bytes to
    // it. While the writer's lock is held, other processes only read it and nothing shortens it.
    unsafe { MmapOptions::new().len(size).map_mut(file) }
}
