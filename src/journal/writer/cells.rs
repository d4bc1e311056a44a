//! Places the entries of open calls in a writer's in-flight file.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};

use super::backing::Backing;
use crate::Error;
use crate::error::AtPath;
use crate::journal::files::Directory;
use crate::journal::files::in_flight::{self, HEADER_LENGTH};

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

impl Cell {
    fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.length
    }
}

/// A power of two, with room for the NUL that parts an entry from the next.
fn cell_size(length: usize) -> usize {
    (length + 1).next_power_of_two().max(SMALLEST_CELL)
}

pub(super) struct Cells {
    path: PathBuf,
    backing: Backing,
    may_map: bool,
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
    pub(super) fn create(dir: &Directory, writer: &str, may_map: bool) -> Result<Self, Error> {
        let path = dir.in_flight(writer);
        let backing = Backing::create(dir, &path, &[0; FIRST_SIZE], may_map).at("create", &path)?;
        let free = std::array::from_fn(|_| Vec::new());
        Ok(Self { path, backing, may_map, fresh: 0, free, in_use: 0, dirty: false, starved: None })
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
        (self.in_use, self.dirty) = (self.in_use + 1, true);
        let written = self
            .backing
            .change(cell.range(), |entry| in_flight::write(entry, ticket.revision, segment, line));
        written.at("write to", &self.path).inspect_err(|_| self.release(cell))?;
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
    pub(super) fn take_unsynced(&mut self, even_if_clean: bool) -> Option<(Arc<File>, PathBuf)> {
        (std::mem::take(&mut self.dirty) || even_if_clean)
            .then(|| (Arc::clone(&self.backing.file), self.path.clone()))
    }

    /// Makes the file again if it is gone, and grows it if that had failed.
    pub(super) fn repair(&mut self, dir: &Directory) -> Result<(), Error> {
        if !self.path.exists() {
            self.backing = Backing::create(dir, &self.path, self.backing.contents(), self.may_map)
                .at("create", &self.path)?;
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
        if self.fresh + size > self.backing.contents().len() {
            self.grow(size)?;
        }
        self.fresh += size;
        Ok(self.fresh - size)
    }

    fn release(&mut self, cell: Cell) {
        // An entry that stays behind loses to a later revision, or to the record.
        let _ = self.backing.change(cell.range(), |entry| entry.fill(0));
        self.free[cell_size(cell.length).ilog2() as usize].push(cell.offset);
        (self.in_use, self.dirty) = (self.in_use - 1, true);
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> Result<(), Error> {
        let size = self.backing.contents().len();
        let grown = self.backing.grow_to(size + size.min(MOST_GROWTH).max(needed));
        self.starved = grown.is_err().then_some(needed);
        grown.at("grow", &self.path)
    }
}
