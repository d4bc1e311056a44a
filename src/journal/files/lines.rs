use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::if_present;
use crate::error::AtPath;
use crate::{Error, ParseError, Record};

const MAX_LINE_BYTES: u64 = 16 << 20;

/// Reads a segment's whole lines. Only a line with its newline is a record: the rest is still being
/// written, or was torn.
pub(crate) struct Lines {
    path: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    offset: u64,
}

impl Lines {
    /// `None` if retention has taken the segment.
    pub(crate) fn open(path: PathBuf, offset: u64) -> Result<Option<Self>, Error> {
        let Some(mut file) = if_present(File::open(&path), "open", &path)? else { return Ok(None) };
        file.seek(SeekFrom::Start(offset)).at("read", &path)?;
        Ok(Some(Self {
            path,
            reader: BufReader::with_capacity(1 << 16, file),
            line: Vec::new(),
            offset,
        }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn next_record(&mut self) -> Result<Option<Result<Record, ParseError>>, Error> {
        let mut length = 0;
        // An overlong line is read in pieces that overwrite each other, and so does not parse.
        loop {
            self.line.clear();
            let read = (&mut self.reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            let read = read.at("read", &self.path)? as u64;
            length += read;
            if self.line.ends_with(b"\n") {
                break;
            } else if read < MAX_LINE_BYTES {
                return Ok(None);
            }
        }
        self.offset += length;
        let text = str::from_utf8(&self.line).ok().filter(|text| text.len() as u64 == length);
        Ok(Some(text.map_or(Err(ParseError::Damaged), str::parse)))
    }
}

#[cfg(feature = "otlp")]
impl Lines {
    /// Where the next line begins.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// The last line that was read, with its newline.
    pub(crate) fn line(&self) -> &[u8] {
        &self.line
    }

    /// Makes sure that a power loss cannot take back the lines that were read.
    pub(crate) fn sync(&self) -> Result<(), Error> {
        // Windows syncs only a file that is open for writing.
        let writable =
            cfg!(windows).then(|| File::options().append(true).open(&self.path).ok()).flatten();
        writable.as_ref().unwrap_or(self.reader.get_ref()).sync_data().at("sync", &self.path)
    }
}
