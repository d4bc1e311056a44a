//! Gives a record to each call that a dead writer left open.
//!
//! It can be killed at any step and run again: it skips the calls that have a record, publishes
//! the rest atomically, and only then removes the writer's in-flight state.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use super::files::{Directory, Lines, SegmentName, if_present, in_flight, liveness, remove};
use crate::Error;
use crate::error::AtPath;

/// How long to wait for another recoverer, which may have been stopped while it held the lock.
const PATIENCE: Duration = Duration::from_secs(10);

/// Recovers every dead writer that it can, and gives the errors for those that it cannot.
pub(crate) fn recover(dir: &Directory) -> Vec<Error> {
    let recover_all = || {
        let path = dir.recovery_lock();
        let lock = dir.shared_file(&path)?;
        let deadline = Instant::now() + PATIENCE;
        while !liveness::try_take(&lock, &path)? {
            if Instant::now() > deadline {
                return Err(io::Error::from(io::ErrorKind::TimedOut))
                    .at("wait for the recoverer that holds", &path);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let listing = dir.list()?;
        let mut errors = Vec::new();
        let mut is_dead =
            |lock: &Path| liveness::is_held(lock).map_err(|error| errors.push(error)) == Ok(false);
        let abandoned: Vec<_> = listing
            .starting
            .iter()
            .map(|writer| dir.starting_lock(writer))
            .filter(|lock| is_dead(lock))
            .collect();
        let dead: Vec<_> =
            listing.unfinished.iter().filter(|writer| is_dead(&dir.lock(writer))).collect();
        errors.extend(abandoned.iter().filter_map(|lock| remove(lock).err()));
        if !dead.is_empty() {
            // Listed again, since a writer may have begun a segment just before it died.
            let segments = dir.list()?.segments;
            errors.extend(
                dead.iter().filter_map(|writer| recover_writer(dir, writer, &segments).err()),
            );
        }
        Ok(errors)
    };
    recover_all().unwrap_or_else(|error| vec![error])
}

fn recover_writer(dir: &Directory, writer: &str, segments: &[SegmentName]) -> Result<(), Error> {
    let mut calls = in_flight::read(&dir.in_flight(writer))?;
    let segments: Vec<_> = segments.iter().filter(|segment| segment.writer == writer).collect();
    if let Some(last) = segments.last() {
        cut_torn_tail(&dir.segment(last))?;
    }
    let first_possible = calls.values().map(|call| call.segment).min().unwrap_or(u32::MAX);
    for segment in segments.iter().filter(|segment| segment.number >= first_possible) {
        let Some(mut lines) = Lines::open(dir.segment(segment), 0)? else { continue };
        while let Some(record) = lines.next_record()? {
            if let Some(key) = record.ok().as_ref().and_then(in_flight::key) {
                calls.remove(&key);
            }
        }
    }
    if !calls.is_empty() {
        // Past any segment that retention has taken, whose name a cursor may still hold.
        let last_known = calls
            .values()
            .map(|call| call.segment)
            .chain(segments.iter().map(|segment| segment.number));
        let name = SegmentName {
            writer: writer.to_owned(),
            number: last_known.max().unwrap_or(0).saturating_add(1),
        };
        let lines: String = calls.values().map(|call| call.line.as_str()).collect();
        dir.publish(&dir.segment(&name), lines.as_bytes())?;
    }
    remove(&dir.in_flight(writer))?;
    remove(&dir.lock(writer))
}

/// `kill -9` can tear even a single write. The call's in-flight entry stands in for the torn line.
pub(crate) fn cut_torn_tail(path: &Path) -> Result<(), Error> {
    let opened = OpenOptions::new().read(true).write(true).open(path);
    let Some(mut file) = if_present(opened, "open", path)? else { return Ok(()) };
    let mut cut = || {
        let length = file.metadata()?.len();
        let whole = end_of_last_line(&mut file, length)?;
        if whole < length {
            file.set_len(whole)?;
        }
        // What the writer had not synced must be on the disk before its stand-ins go.
        file.sync_data()
    };
    cut().at("cut the torn end off", path)
}

fn end_of_last_line(file: &mut File, mut end: u64) -> io::Result<u64> {
    let mut block = [0; 4096];
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(block)?;
        if let Some(newline) = memchr::memrchr(b'\n', block) {
            return Ok(start + newline as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
