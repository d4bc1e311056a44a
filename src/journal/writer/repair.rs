//! A full disk or a lost directory: records wait, and writing resumes in a new segment.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Log, Ticket, Writer};
use crate::Error;
use crate::journal::files::liveness;
use crate::unwind::lock;

const MAX_BACKLOG_BYTES: usize = 4 << 20;
/// So that a broken disk costs a busy service almost nothing.
const RETRY_PERIOD: Duration = Duration::from_millis(100);

impl Log {
    pub(super) fn fail(&mut self, error: Error) -> Error {
        self.fault = Some((error.clone(), Instant::now()));
        error
    }

    fn recent_fault(&self) -> Option<Error> {
        self.fault
            .as_ref()
            .filter(|(_, seen)| seen.elapsed() < RETRY_PERIOD)
            .map(|(error, _)| error.clone())
    }
}

impl Writer {
    /// Looks at the directory now, so it does not lag behind the journal's thread.
    pub(crate) fn health(&self) -> Result<(), Error> {
        let mut log = lock(&self.log);
        let health = log.recent_fault().map_or_else(|| self.repair(&mut log), Err);
        let health = health.and_then(|()| log.sync_fault.clone().map_or(Ok(()), Err));
        drop(log);
        self.report_notes();
        health
    }

    #[inline]
    pub(super) fn write(&self, log: &mut Log, line: &str) -> Result<(), Error> {
        // Beside a sync, a look at the directory for each record costs nothing.
        if !self.settings.strict && log.backlog.is_empty() && log.segments.has_room(line.len()) {
            match log.segments.append(&self.dir, line) {
                Ok(()) => return Ok(()),
                // A new segment may do, as under a limit on the size of one file.
                Err(error) => self.note(error),
            }
        }
        self.write_after_repair(log, line)
    }

    #[cold]
    fn write_after_repair(&self, log: &mut Log, line: &str) -> Result<(), Error> {
        if !log.backlog.is_empty()
            && let Some(fault) = log.recent_fault()
        {
            return Err(fault);
        }
        let written = self.catch_up(log).and_then(|()| log.segments.append(&self.dir, line));
        self.segment_number.store(log.segments.number(), Relaxed);
        written.map_err(|error| log.fail(error))
    }

    /// Keeps a record that could not be written, and says in the error what becomes of it.
    #[cold]
    pub(super) fn hold_back(
        &self,
        log: &mut Log,
        mut ticket: Ticket,
        line: &str,
        error: Error,
    ) -> Error {
        let mut cells = lock(&self.cells);
        if log.backlog_bytes + line.len() > MAX_BACKLOG_BYTES {
            cells.clear(ticket);
            return error.and("too many records are waiting, so this one is lost");
        }
        // Where this fails, the entry before it stands.
        let _ = cells.put(&mut ticket, self.segment_number(), line);
        log.backlog_bytes += line.len();
        log.backlog.push_back((line.to_owned(), ticket));
        error.and("the record waits until the journal can be written again")
    }

    /// Puts right whatever can be, and sets the writer's health by the result.
    pub(super) fn repair(&self, log: &mut Log) -> Result<(), Error> {
        let repaired = self.catch_up(log).and_then(|()| lock(&self.cells).repair(&self.dir));
        self.segment_number.store(log.segments.number(), Relaxed);
        log.fault = None;
        repaired.map_err(|error| log.fail(error))
    }

    /// The same, except that a removed directory is not made again with nothing to put in it.
    pub(super) fn repair_if_needed(&self) -> Result<(), Error> {
        let mut log = lock(&self.log);
        self.rescue_vanished(&mut log);
        let is_needed = !log.backlog.is_empty() || !lock(&self.cells).is_empty();
        if is_needed { self.repair(&mut log) } else { Ok(()) }
    }

    /// Makes sure of the directory, and writes the records that have waited.
    fn catch_up(&self, log: &mut Log) -> Result<(), Error> {
        self.rescue_vanished(log);
        let writer = self.ids.writer();
        if !self.dir.lock(writer).exists() {
            self.dir.create()?;
            log.lock = Some(liveness::announce(&self.dir, writer)?);
            self.note(gone(&self.dir.lock(writer)).and("it has been made again"));
            lock(&self.cells).repair(&self.dir)?;
        }
        while let Some((lines, _)) = log.backlog.front() {
            log.segments.append(&self.dir, lines)?;
            if let Some((lines, ticket)) = log.backlog.pop_front() {
                log.backlog_bytes -= lines.len();
                log.written_late.push(ticket);
            }
        }
        Ok(())
    }

    pub(super) fn rescue_vanished(&self, log: &mut Log) {
        let Some(vanished) = log.segments.take_if_vanished() else { return };
        let rescued = vanished.lines.lines().count();
        let fate = format!(
            "its last {rescued} records are written again, and any before them went with it"
        );
        self.note(gone(&vanished.path).and(&fate));
        if rescued > 0 {
            log.backlog_bytes += vanished.lines.len();
            log.backlog.push_front((vanished.lines, Ticket::default()));
        }
    }
}

fn gone(path: &std::path::Path) -> Error {
    Error::file(
        "find",
        path,
        &io::Error::new(io::ErrorKind::NotFound, "it was removed while in use"),
    )
}
