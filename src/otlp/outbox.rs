//! The forwarder's view of a journal: what is still to be delivered, batch by batch.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::settings::invalid;
use crate::error::AtPath;
use crate::journal::files::cursor::Cursor;
use crate::journal::files::{Directory, Lines, SegmentName, if_present, liveness, unreadable};
use crate::journal::recovery;
use crate::{Error, ParseError, Record};

/// Of JSON. The request stays well below the 4 MiB that gRPC servers take by default.
const MAX_BATCH_BYTES: usize = 512 * 1024;

pub(super) struct Outbox {
    dir: Directory,
    cursor: PathBuf,
    lock: PathBuf,
    pub(super) set_aside: PathBuf,
}

/// One forwarder's turn at delivering what the journal held when the turn began.
pub(super) struct Turn<'a> {
    outbox: &'a Outbox,
    _lock: File,
    cursor: Cursor,
    /// What is still to be read of each segment.
    pending: VecDeque<(SegmentName, Range<u64>)>,
    /// Why some records have to stay behind, while the rest go on.
    pub(super) obstacles: Vec<Error>,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) records: Vec<Record>,
    /// The lines of `records`.
    pub(super) lines: Vec<u8>,
    /// The lines that are no record.
    pub(super) damaged: Vec<u8>,
    ends: Vec<(SegmentName, u64)>,
}

impl Outbox {
    pub(super) fn open(dir: &Path, name: &str) -> Result<Self, Error> {
        if name.is_empty()
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            return Err(invalid(format!(
                "the forwarder's name is {name:?}, expected letters, digits, `-` and `_`"
            )));
        }
        let dir = Directory::existing(dir)?;
        dir.list()?;
        let path = |extension| dir.path().join(format!("{name}.{extension}"));
        let outbox = Self {
            cursor: path("cursor"),
            lock: path("forwarding"),
            set_aside: path("set-aside"),
            dir,
        };
        // A first turn writes the cursor, by which retention knows of this forwarder.
        outbox.take_turn()?;
        Ok(outbox)
    }

    /// How many records all forwarders of this name have ever set aside.
    pub(super) fn total_set_aside(&self) -> Result<u64, Error> {
        Cursor::read(&self.cursor).map(|cursor| cursor.set_aside)
    }

    /// `None` while another forwarder of the same name has its turn.
    pub(super) fn take_turn(&self) -> Result<Option<Turn<'_>>, Error> {
        let lock = self.dir.shared_file(&self.lock)?;
        if !liveness::try_take(&lock, &self.lock)? {
            return Ok(None);
        }
        let mut cursor = Cursor::read(&self.cursor)
            .map_err(|error| error.and("remove it to deliver everything again"))?;
        if !self.cursor.exists() {
            cursor.write(&self.dir, &self.cursor)?;
        }
        let obstacles = recovery::recover(&self.dir);
        let segments = self.dir.list()?.segments;
        cursor.delivered.retain(|name, _| segments.binary_search(name).is_ok());
        let mut pending = VecDeque::new();
        for name in segments {
            let path = self.dir.segment(&name);
            let length =
                if_present(path.metadata(), "look at", &path)?.map_or(0, |file| file.len());
            let unread = cursor.delivered(&name)..length;
            if !unread.is_empty() {
                pending.push_back((name, unread));
            }
        }
        Ok(Some(Turn { outbox: self, _lock: lock, cursor, pending, obstacles }))
    }
}

impl Turn<'_> {
    /// The next records, synced. Batches may be read ahead, and are committed in order.
    pub(super) fn next_batch(&mut self, max_records: usize) -> Option<Batch> {
        let mut batch = Batch::default();
        while batch.has_room(max_records)
            && let Some((name, unread)) = self.pending.pop_front()
        {
            match self.read_into(&mut batch, &name, &unread, max_records) {
                Ok(end) if end > unread.start && end < unread.end => {
                    self.pending.push_front((name, end..unread.end))
                }
                Ok(_) => {}
                Err(error) => self.obstacles.push(error),
            }
        }
        (!batch.ends.is_empty()).then_some(batch)
    }

    /// Gives the offset that it has read to. After an error the batch is as it was.
    fn read_into(
        &self,
        batch: &mut Batch,
        name: &SegmentName,
        unread: &Range<u64>,
        max_records: usize,
    ) -> Result<u64, Error> {
        let Range { start, end: length } = *unread;
        let Some(mut lines) = Lines::open(self.outbox.dir.segment(name), start)? else {
            return Ok(start);
        };
        let before = (batch.records.len(), batch.lines.len(), batch.damaged.len());
        let mut read = || {
            let mut end = start;
            while end < length && batch.has_room(max_records) {
                match lines.next_record()? {
                    None => break,
                    Some(Ok(record)) => {
                        batch.records.push(record);
                        batch.lines.extend_from_slice(lines.line());
                    }
                    // It is for a later release to deliver, so the cursor stops before it.
                    Some(Err(ParseError::NewerVersion(_))) if end > start => break,
                    Some(Err(newer @ ParseError::NewerVersion(_))) => {
                        return Err(unreadable(lines.path(), newer));
                    }
                    Some(Err(_)) => batch.damaged.extend_from_slice(lines.line()),
                }
                end = lines.offset();
            }
            if end > start {
                lines.sync()?;
                batch.ends.push((name.clone(), end));
            }
            Ok(end)
        };
        read().inspect_err(|_| {
            batch.records.truncate(before.0);
            batch.lines.truncate(before.1);
            batch.damaged.truncate(before.2);
        })
    }

    /// Keeps `lines`, of which `count` were not delivered, where retention never takes them.
    pub(super) fn set_aside(&mut self, lines: &[u8], count: u64) -> Result<(), Error> {
        let path = &self.outbox.set_aside;
        let mut file = self.outbox.dir.shared_file(path)?;
        recovery::cut_torn_tail(path)?;
        file.write_all(lines).and_then(|()| file.sync_data()).at("write to", path)?;
        self.cursor.set_aside += count;
        Ok(())
    }

    pub(super) fn commit(&mut self, batch: Batch) -> Result<(), Error> {
        self.cursor.delivered.extend(batch.ends);
        self.cursor.write(&self.outbox.dir, &self.outbox.cursor)
    }
}

impl Batch {
    fn has_room(&self, max_records: usize) -> bool {
        self.records.len() < max_records && self.lines.len() + self.damaged.len() < MAX_BATCH_BYTES
    }
}
