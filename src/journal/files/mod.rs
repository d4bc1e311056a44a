//! The files of a journal directory: their names and formats.

pub(crate) mod cursor;
mod directory;
pub(crate) mod in_flight;
mod lines;
pub(crate) mod liveness;
pub(crate) mod names;
mod position;
pub(crate) mod tally;

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

pub(crate) use directory::Directory;
pub(crate) use lines::{Line, Lines, start_of_line};
pub(crate) use names::SegmentName;
pub(crate) use position::{Position, Positions};
use serde_json::Value;

use crate::Error;
use crate::faults::error::AtPath;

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

/// Opens a regular file only. Opening a FIFO would wait for ever.
pub(crate) fn open(path: &Path, options: &OpenOptions) -> io::Result<File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    options.open(path)
}

pub(crate) fn open_to_read(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true))
}

/// A file's contents. One that is not there is empty.
pub(crate) fn read_all(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if_present(open_to_read(path).and_then(|mut file| file.read_to_end(&mut bytes)), "read", path)?;
    Ok(bytes)
}

/// A file of JSON that has its `version` under the key `mark`. An empty one is null.
pub(crate) fn read_json(path: &Path, mark: &str, version: u64) -> Result<Value, Error> {
    let bytes = read_all(path)?;
    if bytes.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    let json: Value = serde_json::from_slice(&bytes).map_err(|error| unreadable(path, error))?;
    if json[mark] != version {
        let found = &json[mark];
        return Err(unreadable(path, format!("found format version {found}, expected {version}")));
    }
    Ok(json)
}

/// The file's length, if `path` still leads to it. A write to a file that was removed or replaced
/// succeeds, so only this can tell.
pub(crate) fn length_if_at(file: &File, path: &Path) -> Option<u64> {
    #[cfg(unix)]
    let identity = |file: &Metadata| {
        use std::os::unix::fs::MetadataExt;
        (file.dev(), file.ino())
    };
    #[cfg(not(unix))]
    let identity = |file: &Metadata| file.created().ok();
    let (open, named) = (file.metadata().ok()?, path.metadata().ok()?);
    (identity(&open) == identity(&named)).then_some(open.len())
}

pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    if_present(std::fs::remove_file(path), "remove", path).map(drop)
}

/// The error for a file whose contents cannot be used.
pub(crate) fn unreadable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::file("read", path, &io::Error::new(io::ErrorKind::InvalidData, why.to_string()))
}
