//! The files of a journal directory: their names and formats.

pub(crate) mod cursor;
mod directory;
pub(crate) mod in_flight;
mod lines;
pub(crate) mod liveness;

pub(crate) use directory::{Directory, SegmentName};
pub(crate) use lines::Lines;

use std::io;
use std::path::Path;

use crate::Error;
use crate::error::AtPath;

/// `None` for a file that is not there: another process may finish or remove any file at any time.
pub(crate) fn if_present<T>(
    result: io::Result<T>,
    doing: &str,
    path: &Path,
) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).at(doing, path),
    }
}

pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    if_present(std::fs::remove_file(path), "remove", path).map(drop)
}

/// The error for a file whose contents cannot be used.
pub(crate) fn unreadable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::file("read", path, &io::Error::new(io::ErrorKind::InvalidData, why.to_string()))
}
