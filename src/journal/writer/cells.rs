//! Allocates space in a writer's in-flight file. Each entry of an open call takes one cell.
//!
//! An outdated entry is not erased at once, which would cost a write. Readers prefer a later
//! revision or the call's record, so it can stay until its cell is reused or swept. If a sync has
//! put the entry on the disk, its cell is kept until the next sync. Otherwise a power loss could
//! leave neither the entry nor what replaces it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::backing::{Backing, write_at};
use crate::Error;
use crate::faults::error::AtPath;
use crate::faults::unwind::lock;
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
    /// Whether the call's last entry could not be written.
    is_behind: bool,
    /// Claims rely on its entries, so those stay even if its record is lost.
    is_claimed: bool,
}

impl Ticket {
    /// Says whether the journal has the call as it is now.
    pub(crate) fn claim(&mut self) -> bool {
        self.is_claimed = true;
        self.first.is_some() && !self.is_behind
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    offset: usize,
    /// A power of two, with room for the NUL that parts an entry from the next.
    size: usize,
    /// How many syncs had begun when it was filled.
    syncs: u64,
}

pub(super) struct Cells {
    path: PathBuf,
    backing: Backing,
    may_map: bool,
    /// Where the part that was never handed out begins.
    fresh: usize,
    /// Offsets, by the logarithm of the cell's size.
    free: [Vec<usize>; usize::BITS as usize],
    /// Not needed once the next sync has ended.
    kept: Vec<Cell>,
    syncs: u64,
    in_use: usize,
    dirty: bool,
    /// How many open calls are behind, and the size that the file could not grow by for them.
    behind: usize,
    room_needed: Option<usize>,
}

/// Adds an entry for a call. The write is made with no lock held, so that threads do not queue.
pub(super) fn put(
    shared: &Mutex<Cells>,
    ticket: &mut Ticket,
    segment: u32,
    line: &str,
) -> Result<(), Error> {
    let length = HEADER_LENGTH + line.len();
    let size = (length + 1).next_power_of_two().max(SMALLEST_CELL);
    // The whole cell, so that nothing of the entry before is left in it.
    let (mut small, mut large) = ([0; 2 * SMALLEST_CELL], Vec::new());
    let entry = small.get_mut(..size).unwrap_or_else(|| {
        large.resize(size, 0);
        &mut large
    });
    ticket.revision = ticket.revision.saturating_add(1);
    in_flight::write(&mut entry[..length], ticket.revision, segment, line);

    let mut cells = lock(shared);
    let cell = cells.allocate(size).inspect_err(|_| cells.set_behind(ticket, true))?;
    let mut written = Ok(());
    if cells.backing.change(cell.offset..cell.offset + size, |bytes| bytes.copy_from_slice(entry)) {
        let file = Arc::clone(&cells.backing.file);
        drop(cells);
        written = write_at(&file, cell.offset, entry);
        cells = lock(shared);
    }
    cells.dirty = true;
    cells.set_behind(ticket, written.is_err());
    written.at("write to", &cells.path).inspect_err(|_| cells.release(cell))?;
    let place = if ticket.first.is_none() { &mut ticket.first } else { &mut ticket.latest };
    if let Some(outdated) = place.replace(cell) {
        cells.release(outdated);
    }
    Ok(())
}

impl Cells {
    pub(super) fn create(dir: &Directory, writer: &str, may_map: bool) -> Result<Self, Error> {
        let path = dir.in_flight(writer);
        Ok(Self {
            backing: Backing::create(dir, &path, &[0; FIRST_SIZE], may_map).at("create", &path)?,
            path,
            may_map,
            fresh: 0,
            free: std::array::from_fn(|_| Vec::new()),
            kept: Vec::new(),
            syncs: 0,
            in_use: 0,
            dirty: false,
            behind: 0,
            room_needed: None,
        })
    }

    /// Lets go of the entries of a call whose record is written.
    pub(super) fn close(&mut self, ticket: &mut Ticket) {
        self.set_behind(ticket, false);
        let cells = [ticket.first.take(), ticket.latest.take()];
        cells.into_iter().flatten().for_each(|cell| self.release(cell));
    }

    /// The same for a call whose record is lost.
    pub(super) fn give_up(&mut self, ticket: &mut Ticket) {
        if ticket.is_claimed { self.set_behind(ticket, false) } else { self.close(ticket) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.in_use == 0
    }

    pub(super) fn is_behind(&self) -> bool {
        self.behind > 0
    }

    /// Gives the cells that this sync will free. Call it before taking the segments to sync.
    pub(super) fn begin_sync(&mut self) -> Vec<Cell> {
        self.syncs += 1;
        std::mem::take(&mut self.kept)
    }

    pub(super) fn end_sync(&mut self, kept: Vec<Cell>, has_succeeded: bool) {
        match has_succeeded {
            true => kept.into_iter().for_each(|cell| self.free(cell)),
            false => self.kept.extend(kept),
        }
    }

    /// The file, if it has changed since it was last asked for.
    pub(super) fn take_unsynced(&mut self, even_if_clean: bool) -> Option<(Arc<File>, PathBuf)> {
        (std::mem::take(&mut self.dirty) || even_if_clean)
            .then(|| (Arc::clone(&self.backing.file), self.path.clone()))
    }

    /// Clears the entries in free cells.
    pub(super) fn sweep(&mut self) -> Result<(), Error> {
        for (logarithm, offsets) in self.free.iter().enumerate() {
            for &offset in offsets {
                if self.backing.contents()[offset] != 0 {
                    self.backing.change(offset..offset + (1 << logarithm), |cell| cell.fill(0));
                    self.dirty = true;
                }
            }
        }
        self.dirty |= self.backing.write_out().at("write to", &self.path)?;
        Ok(())
    }

    /// False if the file was removed, replaced or shortened.
    pub(super) fn is_intact(&self) -> bool {
        self.backing.is_intact(&self.path)
    }

    /// Makes the file again, with every entry.
    pub(super) fn restore(&mut self, dir: &Directory) -> Result<(), Error> {
        self.backing = Backing::create(dir, &self.path, self.backing.contents(), self.may_map)
            .at("create", &self.path)?;
        self.dirty = true;
        Ok(())
    }

    /// Grows the file, if a call that is still open found no room in it.
    pub(super) fn grow_if_short_of_room(&mut self) -> Result<(), Error> {
        self.room_needed.map_or(Ok(()), |size| self.grow(size))
    }

    /// Stops showing that the writer is alive.
    pub(super) fn end(&self) {
        let _ = self.backing.file.unlock();
    }

    fn set_behind(&mut self, ticket: &mut Ticket, is_behind: bool) {
        let was_behind = std::mem::replace(&mut ticket.is_behind, is_behind);
        self.behind = self.behind + usize::from(is_behind) - usize::from(was_behind);
        if was_behind && self.behind == 0 {
            self.room_needed = None;
        }
    }

    fn allocate(&mut self, size: usize) -> Result<Cell, Error> {
        let offset = match self.free[size.ilog2() as usize].pop() {
            Some(offset) => offset,
            None => {
                // No cell has the last byte, so no write can hide that the file was shortened.
                if self.fresh + size >= self.backing.contents().len() {
                    self.grow(size)?;
                }
                self.fresh += size;
                self.fresh - size
            }
        };
        self.in_use += 1;
        Ok(Cell { offset, size, syncs: self.syncs })
    }

    fn release(&mut self, cell: Cell) {
        self.in_use -= 1;
        if cell.syncs == self.syncs { self.free(cell) } else { self.kept.push(cell) }
    }

    fn free(&mut self, cell: Cell) {
        self.free[cell.size.ilog2() as usize].push(cell.offset);
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> Result<(), Error> {
        let size = self.backing.contents().len();
        let grown = self.backing.grow_to(size + size.min(MOST_GROWTH).max(needed));
        self.room_needed = grown.is_err().then_some(needed);
        grown.at("grow", &self.path)
    }
}
