//! A writer is alive while it holds the lock on its file. A pid or a file time proves nothing.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use super::{Directory, if_present, remove};
use crate::Error;
use crate::error::AtPath;

/// Takes the writer's lock, before the file has the name by which others look for it.
pub(crate) fn announce(dir: &Directory, writer: &str) -> Result<File, Error> {
    let (starting, path) = (dir.starting_lock(writer), dir.lock(writer));
    let mut tries_left = 5;
    loop {
        remove(&starting)?;
        let file = dir.create_file(&starting).at("write in the journal directory", dir.path())?;
        file.lock().at("lock", &starting)?;
        match fs::rename(&starting, &path) {
            // A recoverer took it for a dead writer's, in the instant before it was locked.
            Err(error) if error.kind() == io::ErrorKind::NotFound && tries_left > 0 => {
                tries_left -= 1
            }
            renamed => return renamed.map(|()| file).at("create", &path),
        }
    }
}

/// Asks with a shared lock, so that two who ask at once do not take each other for the writer.
pub(crate) fn is_held(lock: &Path) -> Result<bool, Error> {
    let Some(file) = if_present(File::open(lock), "open", lock)? else { return Ok(false) };
    match file.try_lock_shared() {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error).at("test the lock on", lock),
    }
}

/// Takes a lock that one process at a time may have, if none does.
pub(crate) fn try_take(file: &File, path: &Path) -> Result<bool, Error> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).at("lock", path),
    }
}
