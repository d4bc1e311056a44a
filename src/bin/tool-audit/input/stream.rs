//! Finds the records in a stream of log lines.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use tracing_tool_audit::{ParseError, Record};

use super::bytes::{MAX_LINE_BYTES, decoded, decompressed};
use super::envelope::{self, Containers, Wrapped};
use super::found::Found;
use super::objects::{Object, Objects};
use super::otlp_json;

/// How our own lines begin, by which one is found again after a torn one.
const RECORD_START: &str = r#"{"run_id":"#;
/// How many times a record may have been wrapped by one log shipper after another.
const MAX_WRAPPINGS: u32 = 8;

pub(crate) fn read(name: &str, source: impl Read, found: &mut Found) -> Result<()> {
    let source = decompressed(source).with_context(|| format!("cannot read {name}"))?;
    let mut lines = BufReader::with_capacity(1 << 16, decoded(source));
    let (mut containers, mut objects) = (Containers::default(), Objects::default());
    let mut stream = Stream { name, found };
    let (mut line, mut number) = (Vec::new(), 0);
    loop {
        line.clear();
        number += 1;
        match read_line(&mut lines, &mut line) {
            Ok(0) => break,
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                stream.found.damage(
                    name,
                    number,
                    &"the compressed file ends early, and what followed is missing",
                );
                break;
            }
            Err(error) => return Err(error).with_context(|| format!("cannot read {name}")),
        }
        let mut take_line = || {
            ensure!(
                line.len() <= MAX_LINE_BYTES || line.ends_with(b"\n"),
                "the line is longer than 16 MiB"
            );
            let Some(line) = containers.unwrap(without_newline(&line))? else { return Ok(()) };
            stream.line(&mut objects, &line, number)
        };
        take_line().with_context(|| format!("{name}:{number}"))?;
    }
    let unfinished =
        containers.unfinished().try_for_each(|line| stream.line(&mut objects, &line, number - 1));
    unfinished
        .and_then(|()| objects.abandon().into_iter().try_for_each(|object| stream.whole(&object)))
        .context(name.to_owned())
}

/// Stops just past the limit.
fn read_line(lines: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<usize> {
    // The standard search for a newline is several times slower.
    let buffered = lines.fill_buf()?;
    let Some(end) = memchr::memchr(b'\n', buffered) else {
        return lines.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', line);
    };
    line.extend_from_slice(&buffered[..=end]);
    lines.consume(end + 1);
    Ok(end + 1)
}

fn without_newline(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

struct Stream<'a> {
    name: &'a str,
    found: &'a mut Found,
}

impl Stream<'_> {
    fn line(&mut self, objects: &mut Objects, bytes: &[u8], number: u64) -> Result<()> {
        let Ok(text) = str::from_utf8(bytes) else {
            self.not_text(bytes, number);
            return Ok(());
        };
        // Nearly every line is simply a record, perhaps behind a prefix.
        let start =
            if objects.is_open() { text.starts_with('{').then_some(0) } else { text.find('{') };
        if let Some(Ok(record)) = start.map(|start| text[start..].parse()) {
            objects.abandon().into_iter().try_for_each(|object| self.whole(&object))?;
            self.found.call(record, false);
            return Ok(());
        }

        // A writer that was killed mid-line leaves the next record on the same line.
        if let Some(last) = text.rfind(RECORD_START).filter(|&last| last > 0 && !objects.is_open())
            && let Ok(record) = text[last..].parse()
        {
            self.found.call(record, false);
            self.objects_in(objects, &text[..last], number)?;
            return objects.abandon().into_iter().try_for_each(|object| self.whole(&object));
        }
        let before = self.found.count;
        let counted_in_object = self.objects_in(objects, text, number)?;
        let is_only_punctuation =
            text.trim_matches([' ', '\t', '\u{feff}', '[', ']', ',']).is_empty();
        if self.found.count == before
            && !(counted_in_object || objects.is_open() || is_only_punctuation)
        {
            match text.contains(r#""tool_audit":"#) {
                true => self.found.damage(
                    self.name,
                    number,
                    &"the end of a record whose beginning is missing",
                ),
                false => self.found.skip(1),
            }
        }
        Ok(())
    }

    /// Says whether the line was part of an object of several lines.
    fn objects_in(&mut self, objects: &mut Objects, text: &str, number: u64) -> Result<bool> {
        let ended = objects.in_line(text, number)?;
        ended.iter().try_for_each(|object| self.whole(object))?;
        Ok(ended.iter().any(|object| object.line < number && object.last_line == number))
    }

    /// Ids must not be guessed at, so a record with a broken byte is damaged.
    fn not_text(&mut self, bytes: &[u8], number: u64) {
        let text = String::from_utf8_lossy(bytes);
        let is_record = |start| text[start..].parse::<Record>() != Err(ParseError::NotARecord);
        if text.contains("tool_audit") || text.find('{').is_some_and(is_record) {
            self.found.damage(self.name, number, &"a record that is not valid UTF-8");
        } else {
            self.found.skip(1);
        }
    }

    fn whole(&mut self, object: &Object<'_>) -> Result<()> {
        let before = self.found.count;
        self.object(&object.text, object.line, true, 0)?;
        if self.found.count == before && object.last_line > object.line {
            self.found.skip(object.last_line - object.line + 1);
        }
        Ok(())
    }

    /// Inside another object only a marked record counts: a JSON log line's `span` can have the
    /// four keys of an unmarked one.
    fn object(
        &mut self,
        text: &str,
        line: u64,
        may_be_unmarked: bool,
        wrappings: u32,
    ) -> Result<()> {
        let is_marked = text.contains("tool_audit");
        match text.parse::<Record>() {
            Ok(record) if is_marked || may_be_unmarked => self.found.call(record, false),
            Ok(_) => {}
            Err(error @ ParseError::NewerVersion(_)) => bail!(error),
            Err(error @ ParseError::Damaged) => self.found.damage(self.name, line, &error),
            Err(_)
                if wrappings == MAX_WRAPPINGS || !(is_marked || text.contains("external_id")) => {}
            Err(_) => match otlp_json::contents(text).or_else(|| envelope::contents(text)) {
                Some(contents) => contents
                    .into_iter()
                    .try_for_each(|inner| self.wrapped(inner, line, wrappings + 1))?,
                None if is_marked => {
                    self.found.damage(self.name, line, &"holds a record and does not parse")
                }
                None => {}
            },
        }
        Ok(())
    }

    fn wrapped(&mut self, inner: Wrapped, line: u64, wrappings: u32) -> Result<()> {
        match inner {
            Wrapped::Object(text) => self.object(&text, line, false, wrappings),
            Wrapped::Message(text) => {
                let (mut objects, mut all) = (Objects::default(), Vec::new());
                for text in text.lines() {
                    all.extend(objects.in_line(text, line)?);
                }
                all.into_iter()
                    .chain(objects.abandon())
                    .try_for_each(|object| self.object(&object.text, line, true, wrappings))
            }
        }
    }
}
