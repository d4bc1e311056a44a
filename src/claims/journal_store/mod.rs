//! The store for one host: a journal.
//!
//! A call is opened under one lock that all processes of a journal share. It is in the journal
//! before that lock is let go, so the next claim finds it: open, closed or, if its process has died,
//! interrupted. The wait for the disk comes after that, so that claims can share it.

mod index;
mod places;
mod remembered;
mod segments;
mod tidy;
mod worker;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::index::Index;
use self::tidy::Tidier;
use self::worker::{PATIENCE, Worker};
use super::store::{Lease, Pending, Snapshot, Store};
use crate::faults::error::AtPath;
use crate::faults::unwind::lock;
use crate::journal::files::{Directory, liveness};
use crate::journal::memory::term;
use crate::journal::{Reader, recovery, results};
use crate::layer::Tracker;
use crate::resolution_file::ResolutionFile;
use crate::span::HeldCall;
use crate::verdict::case::{ActionName, Case};
use crate::verdict::{Decision, Resolution, Rules};
use crate::{Error, ErrorKind, Journal, Record};

pub(super) struct JournalStore {
    files: Files,
    tidier: Tidier,
    /// Three threads, so that a wait for the lock holds up no repeat, and one for the disk no claim.
    reading: Worker,
    locking: Worker,
    syncing: Worker,
}

/// The version of an action that was not read.
struct Blank;

/// The work itself, which blocks.
#[derive(Clone)]
struct Files {
    journal: Journal,
    index: Arc<Mutex<Index>>,
}

impl JournalStore {
    pub(super) fn open(journal: &Journal) -> Result<Self, Error> {
        let dir = journal.writer().dir();
        let tidier = Tidier::new(term::set(dir, journal.writer().max_age())?);
        let index = Arc::new(Mutex::new(Index::open(dir)?));
        let worker = || Worker::start("tool-audit-claims").at("start a thread for", dir.path());
        let (reading, locking, syncing) = (worker()?, worker()?, worker()?);
        Ok(Self {
            files: Files { journal: journal.clone(), index },
            tidier,
            reading,
            locking,
            syncing,
        })
    }
}

impl Store for JournalStore {
    fn journal(&self) -> Option<&Path> {
        Some(self.files.journal.dir())
    }

    fn serve(&self, _: &Tracker, rules: &Arc<Rules>) {
        self.tidier.start_if_due(&self.files.journal, &self.files.index, rules);
    }

    fn read(&self, name: &ActionName) -> Pending<Snapshot> {
        let (files, name) = (self.files.clone(), name.clone());
        self.reading.run(Some(PATIENCE), move || files.snapshot(&name))
    }

    fn blank(&self, name: &ActionName) -> Option<Snapshot> {
        let (name, case, version) = (name.clone(), Case::default(), Arc::new(Blank));
        Some(Snapshot { name, case, quiet_since: None, result: None, version })
    }

    fn read_unsettled(&self, rules: &Arc<Rules>) -> Pending<Vec<Snapshot>> {
        let (files, rules) = (self.files.clone(), Arc::clone(rules));
        match Worker::start("tool-audit-claims").at("start a thread for", files.journal.dir()) {
            Ok(own) => own.run(None, move || files.unsettled(&rules)),
            Err(error) => Box::pin(async { Err(error) }),
        }
    }

    fn open(&self, seen: &Snapshot, call: &HeldCall, _: Option<Lease>) -> Pending<bool> {
        let (files, syncing) = (self.files.clone(), self.syncing.clone());
        let (seen, call, (reply, pending)) =
            (seen.clone(), call.clone(), worker::expect(Some(PATIENCE)));
        self.locking.send(reply, move |reply| {
            match files.if_unchanged(&seen, || files.release(&call)) {
                Ok(true) => {
                    let turn = files.journal.writer().sync_turn();
                    let sync = move || files.journal.writer().sync_in(turn).map(|()| true);
                    syncing.send(reply, |reply| _ = reply.send(sync()));
                }
                other => _ = reply.send(other),
            }
        });
        pending
    }

    fn keep_result(&self, name: &ActionName, line: String) -> Pending<()> {
        let (files, name) = (self.files.clone(), name.sha256());
        self.reading.run(Some(PATIENCE), move || results::write(files.dir(), &name, &line))
    }

    /// The layer has written it. If nobody waits, it is synced within a second.
    fn end(&self, _: &ActionName, _: Record) -> Pending<()> {
        self.flush(PATIENCE)
    }

    fn add_resolution(&self, seen: &Snapshot, resolution: &Resolution) -> Pending<bool> {
        let (files, seen, resolution) = (self.files.clone(), seen.clone(), resolution.clone());
        let file = ResolutionFile::in_journal(files.journal.dir());
        self.locking
            .run(Some(PATIENCE), move || files.if_unchanged(&seen, || file.append(&resolution)))
    }

    fn flush(&self, limit: Duration) -> Pending<()> {
        let journal = self.files.journal.clone();
        let turn = journal.writer().sync_turn();
        self.syncing.run(Some(limit), move || journal.writer().sync_in(turn))
    }
}

impl Files {
    fn dir(&self) -> &Directory {
        self.journal.writer().dir()
    }

    fn snapshot(&self, name: &ActionName) -> Result<Snapshot, Error> {
        // If another program has replaced the journal's files, this writes their records again.
        self.journal.writer().health()?;
        let mut found = lock(&self.index).find(name)?;
        if found.awaits_recovery && recovery::recover(self.dir()).is_empty() {
            // Now the journal shows by when that process was dead.
            found = lock(&self.index).find(name)?;
        }
        let mut snapshot = found.snapshot;
        if !snapshot.case.records.is_empty() {
            // An empty line does not parse, which says that it could not be read.
            let result = results::read(self.dir(), &name.sha256());
            snapshot.result = result.unwrap_or_else(|_| Some(String::new()));
        }
        Ok(snapshot)
    }

    fn if_unchanged(
        &self,
        seen: &Snapshot,
        add: impl FnOnce() -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let _one_at_a_time = liveness::lock_claims(self.dir())?;
        let now = self.snapshot(&seen.name)?;
        let is_unchanged = match seen.version.is::<Blank>() {
            true => now.case.is_empty(),
            false => now.version.downcast_ref::<u64>() == seen.version.downcast_ref(),
        };
        if !is_unchanged {
            return Ok(false);
        }
        add().map(|()| true)
    }

    fn release(&self, call: &HeldCall) -> Result<(), Error> {
        call.release();
        if call.handle().is_some_and(|call| call.pin_in_journal(self.journal.dir())) {
            return Ok(());
        }
        self.journal.writer().health()?;
        Err(Error::new(ErrorKind::Journal, "the journal has not taken the call"))
    }

    /// Those with a call that is not known to be done, or with something undone.
    fn unsettled(&self, rules: &Rules) -> Result<Vec<Snapshot>, Error> {
        let mut names = BTreeSet::new();
        for entry in Reader::open(self.journal.dir())? {
            let is_doubtful = |call: &Record| !rules.effect_of(call).is_done();
            names.extend(entry?.into_call().filter(is_doubtful).as_ref().and_then(ActionName::of));
        }
        let resolutions = ResolutionFile::in_journal(self.journal.dir()).resolutions()?;
        let undoing = resolutions.iter().filter(|one| matches!(one.decision, Decision::Undone(_)));
        names.extend(undoing.filter_map(Resolution::action));
        names.iter().map(|name| self.snapshot(name)).collect()
    }
}
