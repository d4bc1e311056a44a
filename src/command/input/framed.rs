//! Reads what the Collector's file exporter writes with `compression: zstd`. Each message is a
//! length of four bytes and then a zstd frame of its own.

use std::io::{self, BufRead, BufReader, Cursor, Read, Take};

use zstd::stream::read::Decoder;

/// Gives each message as a line.
pub(super) struct Messages<R: Read> {
    /// `None` at the end.
    message: Option<Decoder<'static, Take<BufReader<R>>>>,
}

impl<R: Read> Messages<R> {
    pub(super) fn new(source: R) -> io::Result<Self> {
        Ok(Self { message: next_message(BufReader::new(source))? })
    }
}

fn next_message<R: Read>(
    mut source: BufReader<R>,
) -> io::Result<Option<Decoder<'static, Take<BufReader<R>>>>> {
    if source.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; 4];
    source.read_exact(&mut length)?;
    Decoder::with_buffer(source.take(u32::from_be_bytes(length).into())).map(Some)
}

impl<R: Read> Read for Messages<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(message) = self.message.as_mut().filter(|_| !buffer.is_empty()) else {
            return Ok(0);
        };
        let read = message.read(buffer)?;
        if read > 0 {
            return Ok(read);
        }
        if let Some(ended) = self.message.take() {
            self.message = next_message(ended.finish().into_inner())?;
        }
        Cursor::new(b"\n").read(buffer)
    }
}
