//! Logs that are still being written, each read by a thread of its own.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::{Context, Error, Result};

use super::found::{Found, Item};
use super::tail::Tail;
use super::{Settings, files_in, is_log, stream};
use crate::journal::files::SegmentName;

const QUEUE: usize = 4096;

pub(crate) enum Event {
    Item(Item),
    /// A file has been read as far as it went. Each says so once, even if it fails.
    CaughtUp,
    Failed(Error),
}

pub(crate) struct Logs {
    settings: Arc<Settings>,
    events: SyncSender<Event>,
    /// The directories in which more logs may appear.
    dirs: Vec<PathBuf>,
    known: BTreeSet<PathBuf>,
    /// How many files have yet to say that they have [caught up](Event::CaughtUp).
    pub(crate) behind: usize,
}

impl Logs {
    pub(crate) fn follow(paths: &[PathBuf], settings: Settings) -> Result<(Self, Receiver<Event>)> {
        let (events, received) = mpsc::sync_channel(QUEUE);
        let mut logs = Self {
            settings: Arc::new(settings),
            events,
            dirs: Vec::new(),
            known: BTreeSet::new(),
            behind: 0,
        };
        for path in paths {
            if path == Path::new("-") {
                logs.spawn(|found, _| stream::read("standard input", io::stdin().lock(), found));
            } else if path.is_dir() {
                logs.dirs.push(path.clone());
                logs.start_all(path, |_| true)?;
            } else {
                let is_file = path
                    .metadata()
                    .with_context(|| format!("cannot open {}", path.display()))?
                    .is_file();
                logs.start(path.clone(), is_file && !is_archive(path));
                // What rotation has made of it, so that a duplicate that spans a restart is caught.
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if is_file {
                    logs.start_all(path.parent().unwrap_or(path), |other| {
                        other.starts_with(&*name)
                    })?;
                }
            }
        }
        Ok((logs, received))
    }

    /// Begins to follow the logs that have appeared. One with a rotated name is an old one.
    pub(crate) fn look_for_more(&mut self) {
        for dir in self.dirs.clone() {
            // The journal's own reader says so if the directory has gone.
            let _ = self.start_all(&dir, is_current);
        }
    }

    /// Whether nothing more can come once the threads that are there have ended.
    pub(crate) fn is_fixed(&self) -> bool {
        self.dirs.is_empty()
    }

    fn start_all(&mut self, dir: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let names = files_in(if dir == Path::new("") { Path::new(".") } else { dir })?;
        for name in names
            .iter()
            .filter(|name| is_log(name) && SegmentName::parse(name).is_none() && is_wanted(name))
        {
            let path = dir.join(name);
            if path.is_file() {
                self.start(path, is_current(name));
            }
        }
        Ok(())
    }

    fn start(&mut self, path: PathBuf, may_grow: bool) {
        if !self.known.insert(path.clone()) {
            return;
        }
        // A pipe never catches up.
        let is_file = path.is_file();
        self.behind += usize::from(is_file);
        self.spawn(move |found, events| {
            let (name, caught_up) =
                (path.display().to_string(), is_file.then(|| CatchingUp(events.clone())));
            let opening = || format!("cannot open {name}");
            if may_grow {
                stream::read(
                    &name,
                    Tail::open(&path, || drop(caught_up)).with_context(opening)?,
                    found,
                )
            } else {
                stream::read(&name, File::open(&path).with_context(opening)?, found)
            }
        });
    }

    fn spawn(
        &self,
        read: impl FnOnce(&mut Found, &SyncSender<Event>) -> Result<()> + Send + 'static,
    ) {
        let (settings, events) = (Arc::clone(&self.settings), self.events.clone());
        std::thread::spawn(move || {
            let items = events.clone();
            let hand_on = move |mut batch: Vec<Item>| {
                for item in batch.drain(..) {
                    let _ = items.send(Event::Item(item));
                }
                batch
            };
            let mut found = Found::new(&settings, Box::new(hand_on)).followed();
            if let Err(error) = read(&mut found, &events) {
                let _ = events.send(Event::Failed(error));
            }
        });
    }
}

/// Says that a file has caught up, when it is dropped.
struct CatchingUp(SyncSender<Event>);

impl Drop for CatchingUp {
    fn drop(&mut self) {
        let _ = self.0.send(Event::CaughtUp);
    }
}

fn is_current(name: &str) -> bool {
    [".jsonl", ".ndjson", ".log"].iter().any(|ending| name.ends_with(ending))
}

fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "gz" || ending == "zst")
}
