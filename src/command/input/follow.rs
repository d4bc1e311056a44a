//! Logs that are still being written, each read by a thread of its own.
//!
//! A log is known by its device and inode, since its name does not tell whether it is new or still
//! grows: `app.log.2026-12-25` is the current log of one service and a rotated one of another.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::{Context, Error, Result};
use same_file::Handle;

use super::found::{Found, Item};
use super::tail::{Tail, is_deleted};
use super::{Settings, files_in, is_log, stream};
use crate::journal::files::SegmentName;

const QUEUE: usize = 4096;
const COMPARED_BYTES: u64 = 1024;

pub(crate) enum Event {
    Item(Item),
    /// A file that was there at the start has been read as far as it went, or has failed.
    CaughtUp,
    /// No more will come from this input.
    Failed(PathBuf, Error),
}

pub(crate) struct Logs {
    settings: Arc<Settings>,
    events: SyncSender<Event>,
    /// The directories in which more logs may appear.
    dirs: Vec<PathBuf>,
    /// The names that a new log may take.
    named: Vec<PathBuf>,
    known: HashMap<Arc<Handle>, Seen>,
    /// What could not be opened at the last look, which is not said again while it lasts.
    unopened: BTreeSet<PathBuf>,
    /// How many files will say that they have [caught up](Event::CaughtUp).
    pub(crate) behind: usize,
}

/// A log's name and first bytes, when it last had any.
struct Seen {
    path: PathBuf,
    beginning: Vec<u8>,
}

impl Seen {
    /// Rotation may copy `app.log` to `app.log.1` and then empty it. The copy holds nothing new.
    fn is_copy_of(&self, other: &Self) -> bool {
        self.is_named_after(other)
            && !other.beginning.is_empty()
            && self.beginning.starts_with(&other.beginning)
    }

    fn is_named_after(&self, other: &Self) -> bool {
        let [name, other_name] = [self, other].map(|log| log.path.as_os_str().as_encoded_bytes());
        name.strip_prefix(other_name).is_some_and(|suffix| !suffix.is_empty())
    }
}

impl Logs {
    pub(crate) fn follow(paths: &[PathBuf], settings: Settings) -> Result<(Self, Receiver<Event>)> {
        let (events, received) = mpsc::sync_channel(QUEUE);
        let mut logs = Self {
            settings: Arc::new(settings),
            events,
            dirs: Vec::new(),
            named: Vec::new(),
            known: HashMap::new(),
            unopened: BTreeSet::new(),
            behind: 0,
        };
        let mut files = BTreeSet::new();
        for path in paths {
            if path == Path::new("-") {
                logs.spawn(path, |found| stream::read("standard input", io::stdin().lock(), found));
            } else if path.is_dir() {
                logs.dirs.push(path.clone());
                files.extend(logs_in(path, "")?);
            } else if path.metadata().with_context(|| opening(path))?.is_file() {
                logs.named.extend((!is_archive(path)).then(|| path.clone()));
                files.insert(path.clone());
                // What rotation has made of it, so that a duplicate that spans a restart is caught.
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                files.extend(logs_in(path.parent().unwrap_or(path), &name)?);
            } else {
                // A pipe never catches up.
                logs.read_once(path, None);
            }
        }
        for path in files {
            if is_archive(&path) {
                let catching_up = logs.catching_up();
                logs.read_once(&path, Some(catching_up));
            } else if let Some((log, seen)) = open(&path).with_context(|| opening(&path))?
                && !logs.known.contains_key(&log)
            {
                let catching_up = logs.catching_up();
                logs.tail(Arc::clone(&log), &path, Some(catching_up));
                logs.known.insert(log, seen);
            }
        }
        Ok((logs, received))
    }

    /// Begins to follow the logs that have appeared, and gives those that it cannot open.
    ///
    /// An archive that appears is made of a log that has been read.
    pub(crate) fn look_for_more(&mut self) -> Vec<(PathBuf, Error)> {
        // The journal's own reader says so if a directory has gone.
        let in_dirs = self.dirs.iter().flat_map(|dir| logs_in(dir, "").unwrap_or_default());
        let named = self.named.iter().filter(|path| path.is_file()).cloned();
        let paths: Vec<_> = in_dirs.chain(named).collect();
        let (mut still_there, mut failures) = (Vec::new(), Vec::new());
        let told = std::mem::take(&mut self.unopened);
        for path in paths.into_iter().filter(|path| !is_archive(path)) {
            match open(&path) {
                Ok(None) => {}
                Ok(Some((log, seen))) => match self.known.get_key_value(&log) {
                    Some(_) if seen.beginning.is_empty() => {}
                    // It has no bytes yet to tell it from a copy by.
                    None if seen.beginning.is_empty()
                        && self.known.values().any(|other| seen.is_named_after(other)) => {}
                    Some((log, _)) => still_there.push((Arc::clone(log), seen)),
                    None => {
                        if !self.known.values().any(|other| seen.is_copy_of(other)) {
                            self.tail(Arc::clone(&log), &path, None);
                        }
                        self.known.insert(log, seen);
                    }
                },
                Err(error) => {
                    if !told.contains(&path) {
                        failures.push((path.clone(), Error::new(error).context(opening(&path))));
                    }
                    self.unopened.insert(path);
                }
            }
        }
        // Only now, since a copy is of what a log held before it was emptied.
        self.known.extend(still_there);
        self.known.retain(|log, _| !is_deleted(log));
        failures
    }

    /// Whether nothing more can come once the threads that are there have ended.
    pub(crate) fn is_fixed(&self) -> bool {
        self.dirs.is_empty() && self.named.is_empty()
    }

    fn catching_up(&mut self) -> CatchingUp {
        self.behind += 1;
        CatchingUp(self.events.clone())
    }

    fn tail(&self, log: Arc<Handle>, path: &Path, catching_up: Option<CatchingUp>) {
        let name = path.display().to_string();
        self.spawn(path, move |found| {
            log.as_file().rewind()?;
            stream::read(&name, Tail::new(log, || drop(catching_up)), found)
        });
    }

    fn read_once(&self, path: &Path, catching_up: Option<CatchingUp>) {
        let file = path.to_owned();
        self.spawn(path, move |found| {
            let _until_it_is_read = catching_up;
            let source = File::open(&file).with_context(|| opening(&file))?;
            stream::read(&file.display().to_string(), source, found)
        });
    }

    fn spawn(&self, path: &Path, read: impl FnOnce(&mut Found) -> Result<()> + Send + 'static) {
        let (settings, events) = (Arc::clone(&self.settings), self.events.clone());
        let path = path.to_owned();
        std::thread::spawn(move || {
            let items = events.clone();
            let send_batch = move |mut batch: Vec<Item>| {
                for item in batch.drain(..) {
                    let _ = items.send(Event::Item(item));
                }
                batch
            };
            let mut found = Found::new(&settings, Box::new(send_batch)).followed();
            if let Err(error) = read(&mut found) {
                let _ = events.send(Event::Failed(path, error));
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

fn logs_in(dir: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
    let mut names = files_in(if dir == Path::new("") { Path::new(".") } else { dir })?;
    names.retain(|name| {
        name.starts_with(prefix) && is_log(name) && SegmentName::parse(name).is_none()
    });
    Ok(names.iter().map(|name| dir.join(name)).filter(|path| path.is_file()).collect())
}

/// `None` if it has gone.
fn open(path: &Path) -> io::Result<Option<(Arc<Handle>, Seen)>> {
    let log = match Handle::from_path(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        log => log?,
    };
    let mut beginning = Vec::with_capacity(COMPARED_BYTES as usize);
    log.as_file().take(COMPARED_BYTES).read_to_end(&mut beginning)?;
    Ok(Some((Arc::new(log), Seen { path: path.to_owned(), beginning })))
}

fn opening(path: &Path) -> String {
    format!("cannot open {}", path.display())
}

fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "gz" || ending == "zst")
}
